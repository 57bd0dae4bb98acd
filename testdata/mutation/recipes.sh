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

case_django_site() {
    bookworm_python
    venv
    layer django wheels "$VENV_SITE"
    app django-site
    PORT=8000
    ENTRYPOINT=(./entrypoint.sh)
    CMD=(gunicorn shop.wsgi --bind "127.0.0.1:$PORT")
}

case_quart_service() {
    bookworm_python
    layer quart wheels "$SITE"
    app quart-service
    PORT=8000
    CMD=(hypercorn --bind "127.0.0.1:$PORT" notes.web:app)
}

case_uvicorn_script() {
    bookworm_python
    venv
    layer starlette wheels "$VENV_SITE"
    app uvicorn-script
    PORT=8000
    CMD=(python serve.py)
}

# The project has no lock file, since that would name a registry. uv resolves among the pinned wheels.
uv_sync() {
    local root=$TMPDIR/root
    cp -a "$ROOTFS" "$root"
    cp -r "$HERE/files/$LAYER" "$root/app"
    download_wheels "$root/tmp/wheels"
    run_in "$root" /app uv sync --quiet --offline --no-cache --no-index --find-links /tmp/wheels
    mv "$root/app" "$TREE"
}

case_polars_job() {
    bookworm_python
    layer uv wheels "$SITE"
    layer polars-job uv_sync
    WORKDIR=/app
    CMD=(uv run --no-sync --offline sales sales.csv)
}

bookworm_python_libraries() {
    layer bookworm-python-libraries debian bookworm python3 libgomp1 libmagic1 libpq5
}

# Both python-magic and psycopg without its binary wheel open a system library through ctypes.
case_file_sniffer() {
    bookworm_python_libraries
    layer magic wheels "$SITE"
    app file-sniffer
    ENTRYPOINT=(/app/sniff.py)
    CMD=(inbox)
}

case_onnx_inference() {
    bookworm_python
    venv
    layer onnx wheels "$VENV_SITE"
    app onnx-inference
    IMAGE_ENV[HF_HUB_OFFLINE]=1
    IMAGE_ENV[ORT_DISABLE_TELEMETRY]=1
    ENTRYPOINT=(python -m matcher.predict)
    CMD=('A red ball')
}

case_lightgbm_training() {
    bookworm_python_libraries
    layer lightgbm wheels "$SITE"
    app lightgbm-training
    CMD=(python3 -u train.py params.yaml)
}

bookworm() { layer bookworm debian bookworm ca-certificates; }

case_torch_training() {
    bookworm
    layer conda-torch conda_env /opt/conda
    app torch-training
    IMAGE_ENV[PATH]=/opt/conda/bin:$SYSTEM_PATH
    IMAGE_ENV[OMP_NUM_THREADS]=1
    CMD=(python train.py)
}

case_conda_geo_job() {
    bookworm
    layer micromamba conda_env /usr/local
    layer conda-geo conda_env /opt/conda/envs/geo
    app conda-geo-job
    IMAGE_ENV[MAMBA_ROOT_PREFIX]=/opt/conda
    IMAGE_ENV[PROJ_NETWORK]=OFF
    ENTRYPOINT=(micromamba run -n geo)
    CMD=(python rainfall.py)
}

case_httpie_tool() {
    bookworm_python
    layer httpie wheels "$SITE"
    app httpie-tool
    IMAGE_ENV[HTTPIE_CONFIG_DIR]=/app
    ENTRYPOINT=(http)
    CMD=(--offline --ignore-stdin --pretty=all PUT 127.0.0.1/orders item=kettle count:=2)
}

case_ansible_play() {
    bookworm_python
    venv
    layer ansible wheels "$VENV_SITE"
    app ansible-play
    CMD=(ansible-playbook site.yml)
}

case_mkdocs_site() {
    bookworm_python
    layer mkdocs wheels "$SITE"
    app mkdocs-site
    CMD=(sh -c 'mkdocs build --quiet && cat /tmp/site/index.html')
}

case_debian_invoices() {
    layer bookworm-invoices debian bookworm python3-{openpyxl,qrcode,reportlab,yaml}
    app debian-invoices
    CMD=(./invoices.py invoice.yaml)
}

case_debian_aiohttp() {
    layer bookworm-aiohttp debian bookworm python3-{aiohttp,bs4,dateutil,lxml,psutil,uvloop}
    app debian-aiohttp
    PORT=8000
    CMD=(/usr/bin/python3 -m status)
}

case_shell_report() {
    layer bookworm-tools debian bookworm curl jq sqlite3 xsltproc zstd
    app shell-report
    ENTRYPOINT=(/app/entrypoint.sh)
    CMD=(sqlite3 /tmp/orders.db 'SELECT item, sum(amount) FROM orders GROUP BY item')
}
