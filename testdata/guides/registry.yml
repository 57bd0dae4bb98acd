# The settings of the registry in docs/guides/registry.md: no logins, and storage in the working directory.
version: 0.1
storage:
  filesystem:
    rootdirectory: ./storage
http:
  addr: 127.0.0.1:5050
