# shellcheck shell=bash disable=SC2034
# The applications. Each must do its work and exit, or set PORT and answer `GET /` on the loopback.

copy_app() { cp -r "$HERE/files/$LAYER" "$TREE/app"; }

app() { # NAME: puts files/NAME in /app, and starts there
    layer "$1" copy_app
    WORKDIR=/app
}

case_fastapi_service() {
    bookworm_python
    layer fastapi wheels "$SITE"
    app fastapi-service
    PORT=8000
    CMD=(uvicorn main:app --host 127.0.0.1 --port "$PORT")
}

case_flask_service() {
    bookworm_python
    venv
    layer flask wheels "$VENV_SITE"
    app flask-service
    PORT=8000
    CMD=(gunicorn --bind "127.0.0.1:$PORT" 'service:create_app()')
}

case_pandas_job() {
    bookworm_python
    layer pandas wheels "$SITE"
    app pandas-job
    CMD=(python3 -m job)
}

# Black is compiled with mypyc, so most of its modules are extensions with a source file beside them.
case_black_tool() {
    bookworm_python
    layer black wheels "$SITE"
    ENTRYPOINT=(black)
    CMD=(--code "print ( 'x' )")
}

# WeasyPrint has no extension of its own, and opens the system's Pango through cffi.
case_weasyprint_tool() {
    layer bookworm-python-pango debian bookworm python3 libpangoft2-1.0-0 libharfbuzz-subset0
    layer weasyprint wheels "$SITE"
    app weasyprint-tool
    ENTRYPOINT=(weasyprint)
    CMD=(page.html /tmp/page.pdf)
}

case_r_script() {
    layer bookworm-r debian bookworm r-base-core r-cran-jsonlite r-cran-xml2
    app r-script
    CMD=(Rscript run.R)
}

case_shell_report() {
    layer bookworm-tools debian bookworm curl jq sqlite3 xsltproc zstd
    app shell-report
    ENTRYPOINT=(/app/entrypoint.sh)
    CMD=(sqlite3 /tmp/orders.db 'SELECT item, sum(amount) FROM orders GROUP BY item')
}
