#!/bin/bash
# Loads the orders into a database, archives them, and hands over to the command.
set -euo pipefail

work=$(mktemp -d)
curl --silent --show-error --output "$work/orders.xml" "${ORDERS_URL:-file:///app/orders.xml}"
xsltproc /app/orders.xsl "$work/orders.xml" | jq -r '[.item, .amount] | @csv' | sort >"$work/orders.csv"
sqlite3 /tmp/orders.db 'CREATE TABLE orders (item, amount)' ".import --csv $work/orders.csv orders"
zstd --quiet "$work/orders.csv" -o /tmp/orders.csv.zst
exec "$@"
