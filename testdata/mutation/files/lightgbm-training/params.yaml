seed: 7
model:
  n_estimators: 20
  num_leaves: 7
  n_jobs: 1
  verbose: -1
