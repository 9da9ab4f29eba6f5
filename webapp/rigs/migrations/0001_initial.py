import django.db.models.deletion
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("datasets", "0001_initial"),
        ("experiments", "0002_simulated_only"),
    ]

    operations = [
        migrations.CreateModel(
            name="Rig",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("name", models.CharField(max_length=200)),
                ("token_sha256", models.CharField(blank=True, db_index=True, max_length=64)),
                (
                    "simulated",
                    models.BooleanField(default=True, help_text="The server runs it by itself."),
                ),
                (
                    "detector",
                    models.CharField(
                        choices=[
                            ("auto", "Auto"),
                            ("ssd", "Ssd"),
                            ("motion", "Motion"),
                            ("onnx", "Onnx"),
                        ],
                        default="auto",
                        max_length=10,
                    ),
                ),
                ("settings", models.JSONField(default=dict)),
                ("presets", models.JSONField(default=list)),
                (
                    "store_video",
                    models.BooleanField(default=False, help_text="Keep each session's video."),
                ),
                (
                    "store_snapshots",
                    models.BooleanField(default=False, help_text="Keep a picture of each lock."),
                ),
                ("stopped_by", models.CharField(blank=True, max_length=200)),
                (
                    "model",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="datasets.item",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rigs",
                        to="accounts.project",
                    ),
                ),
                ("sessions", models.ManyToManyField(related_name="rigs", to="experiments.run")),
                (
                    "world",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="datasets.item",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
