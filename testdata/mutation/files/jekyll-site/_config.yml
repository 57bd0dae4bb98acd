destination: /tmp/site
disable_disk_cache: true
