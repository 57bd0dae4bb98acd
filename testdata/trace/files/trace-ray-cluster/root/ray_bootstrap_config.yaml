# Without this file, Ray asks cloud metadata services where it runs, even with its statistics off.
provider:
  type: local
