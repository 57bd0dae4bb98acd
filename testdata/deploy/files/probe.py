import models

print(models.SIZE)
