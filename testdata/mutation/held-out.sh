# shellcheck shell=bash disable=SC2034
# The held-out applications. Whoever works on the analysis should read neither these nor their files and pins.

case_price_crawler() {
    bookworm_python
    venv
    layer price-crawler-packages wheels "$VENV_SITE"
    app price-crawler
    CMD=(scrapy crawl prices -o -:jsonlines)
}

case_stock_rpc() {
    bookworm_python
    layer stock-rpc-packages wheels "$SITE"
    app stock-rpc
    IMAGE_ENV[PYTHONPATH]=/app/src
    CMD=(python3 -m stock.selftest)
}

case_fleet_board() {
    bookworm_python
    venv
    layer fleet-board-packages wheels "$VENV_SITE"
    app fleet-board
    PORT=8050
    IMAGE_ENV[DASH_DISABLE_VERSION_CHECK]=true
    CMD=(sh -c "exec waitress-serve --listen=127.0.0.1:$PORT board:server")
}

case_gene_scan() {
    bookworm
    layer gene-scan-base conda_env /opt/conda
    layer gene-scan-packages conda_env /opt/conda/envs/scan
    app gene-scan
    IMAGE_ENV[PATH]=/opt/conda/bin:$SYSTEM_PATH
    IMAGE_ENV[CONDA_NOTIFY_OUTDATED_CONDA]=false
    CMD=(conda run --no-capture-output -n scan python scan.py reads.fasta)
}

case_badge_maker() {
    layer badge-maker-system debian bookworm python3-{babel,click,gi-cairo} gir1.2-pango-1.0 fonts-dejavu-core
    app badge-maker
    ENTRYPOINT=(python3 /app/badge.py)
    CMD=(--locale de 'Ada Example')
}
