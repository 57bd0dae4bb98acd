import sys
from pathlib import Path

import joblib
import yaml
from lightgbm import LGBMClassifier
from sklearn.datasets import load_wine
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

params = yaml.safe_load(Path(sys.argv[1]).read_text())
x_train, x_test, y_train, y_test = train_test_split(*load_wine(return_X_y=True), random_state=params["seed"])
model = make_pipeline(StandardScaler(), LGBMClassifier(random_state=params["seed"], **params["model"]))
model.fit(x_train, y_train)
joblib.dump(model, "/tmp/model.joblib")
print(f"accuracy {accuracy_score(y_test, model.predict(x_test)):.3f}")
