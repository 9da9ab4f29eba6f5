from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("datasets", "0004_several_workers")]

    operations = [
        migrations.AddField("upload", "room_bytes", models.PositiveBigIntegerField(default=0)),
    ]
