import pandas
from sklearn.linear_model import Ridge

sales = pandas.DataFrame({"week": [1, 2, 3, 4], "units": [10, 12, 15, 15]})
model = Ridge().fit(sales[["week"]], sales["units"])
print(f"{model.coef_[0]:.2f} more units each week")
