import django.db.models.deletion
import uuid
from typing import Any
from django.conf import settings
from django.db import migrations, models


def label_again(apps: Any, schema_editor: Any) -> None:
    """The reader then gives the items that are there already their times and sites."""
    apps.get_model("datasets", "Dataset").objects.update(revision=models.F("revision") + 1)


class Migration(migrations.Migration):

    dependencies = [
        ('datasets', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Column',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField()),
                ('classes', models.JSONField(default=list)),
                ('ordered', models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name='Edit',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('public_id', models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ('created', models.DateTimeField(auto_now_add=True)),
                ('column', models.TextField()),
                ('source', models.CharField(choices=[('files', 'Files'), ('person', 'Person'), ('accepted', 'Accepted'), ('model', 'Model')], max_length=10)),
                ('count', models.PositiveIntegerField()),
                ('summary', models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name='Mark',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('value', models.TextField(blank=True)),
                ('filed', models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name='Suggestion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('column', models.TextField()),
                ('value', models.TextField()),
                ('confidence', models.FloatField(null=True)),
                ('model', models.CharField(blank=True, max_length=200)),
            ],
        ),
        migrations.AddField(
            model_name='dataset',
            name='date_order',
            field=models.CharField(blank=True, choices=[('dmy', 'Day First'), ('mdy', 'Month First'), ('ymd', 'Year First')], help_text='How to read a date like 03/04/24.', max_length=3),
        ),
        migrations.AddField(
            model_name='dataset',
            name='date_question',
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name='item',
            name='site',
            field=models.TextField(blank=True, default=''),
        ),
        migrations.AddField(
            model_name='item',
            name='time',
            field=models.DateTimeField(help_text="When it was taken, by the camera's clock.", null=True),
        ),
        migrations.AddField(
            model_name='label',
            name='source',
            field=models.CharField(choices=[('files', 'Files'), ('person', 'Person'), ('accepted', 'Accepted'), ('model', 'Model')], default='files', max_length=10),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(fields=['dataset', 'time'], name='datasets_it_dataset_5655b5_idx'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(fields=['dataset', 'site', 'time', 'name'], name='datasets_it_dataset_e750e5_idx'),
        ),
        migrations.AddField(
            model_name='column',
            name='dataset',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='arranged', to='datasets.dataset'),
        ),
        migrations.AddField(
            model_name='edit',
            name='dataset',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='edits', to='datasets.dataset'),
        ),
        migrations.AddField(
            model_name='edit',
            name='user',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='mark',
            name='edit',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='marks', to='datasets.edit'),
        ),
        migrations.AddField(
            model_name='mark',
            name='item',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='marks', to='datasets.item'),
        ),
        migrations.AddField(
            model_name='suggestion',
            name='dataset',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='suggestions', to='datasets.dataset'),
        ),
        migrations.AddField(
            model_name='suggestion',
            name='item',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='suggestions', to='datasets.item'),
        ),
        migrations.AddConstraint(
            model_name='column',
            constraint=models.UniqueConstraint(models.F('dataset'), models.F('name'), name='one_column_of_a_name'),
        ),
        migrations.AddIndex(
            model_name='suggestion',
            index=models.Index(fields=['dataset', 'column', 'value'], name='datasets_su_dataset_83c8ae_idx'),
        ),
        migrations.AddConstraint(
            model_name='suggestion',
            constraint=models.UniqueConstraint(models.F('item'), models.F('column'), name='one_suggestion_in_a_column'),
        ),
        migrations.RunPython(label_again, migrations.RunPython.noop),
    ]
