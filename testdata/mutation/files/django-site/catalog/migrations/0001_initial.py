from django.apps.registry import Apps
from django.contrib.auth.hashers import make_password
from django.db import migrations, models


def seed(apps: Apps, schema_editor: object) -> None:
    apps.get_model("catalog", "Product").objects.create(name="Kettle", price="24.50")
    apps.get_model("auth", "User").objects.create(username="demo", password=make_password("demo"))


class Migration(migrations.Migration):
    initial = True
    dependencies = (("auth", "0012_alter_user_first_name_max_length"),)
    operations = (
        migrations.CreateModel(
            name="Product",
            fields=[
                ("id", models.BigAutoField(primary_key=True)),
                ("name", models.CharField(max_length=80)),
                ("price", models.DecimalField(max_digits=8, decimal_places=2)),
            ],
        ),
        migrations.RunPython(seed),
    )
