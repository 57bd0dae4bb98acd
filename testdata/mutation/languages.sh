# shellcheck shell=bash disable=SC2034
# Applications in other languages than Python.

conda_application() { # LAYER: the environment in pins/LAYER.txt, first on PATH
    bookworm
    layer "$1" conda_env /opt/conda
    IMAGE_ENV[PATH]=/opt/conda/bin:$SYSTEM_PATH
}

case_r_script() {
    layer bookworm-r debian bookworm r-base-core r-cran-jsonlite r-cran-xml2
    app r-script
    CMD=(Rscript run.R)
}

case_r_conda_job() {
    conda_application conda-r
    app r-conda-job
    CMD=(Rscript summary.R)
}

bookworm_java() { layer bookworm-java debian bookworm default-jre-headless libsaxonhe-java plantuml; }

case_saxon_report() {
    bookworm_java
    app saxon-report
    CMD=(java -cp /usr/share/java/Saxon-HE.jar net.sf.saxon.Transform -s:orders.xml -xsl:total.xsl)
}

case_plantuml_diagram() {
    bookworm_java
    app plantuml-diagram
    CMD=(sh -c 'plantuml -tsvg -pipe <order.puml')
}

case_maven_build() {
    conda_application conda-maven
    app maven-build
    CMD=(mvn --offline --quiet validate)
}

case_express_service() {
    layer bookworm-node debian bookworm nodejs npm node-express node-sqlite3
    app express-service
    IMAGE_ENV[NPM_CONFIG_UPDATE_NOTIFIER]=false
    PORT=8000
    CMD=(npm start)
}

case_prettier_tool() {
    conda_application conda-node
    app prettier-tool
    CMD=(prettier total.js)
}

case_proxy_tool() {
    conda_application conda-node
    CMD=(configurable-http-proxy --version)
}

bookworm_ruby() { layer bookworm-ruby debian bookworm jekyll puma ruby-{nokogiri,sinatra,sqlite3}; }

case_sinatra_service() {
    bookworm_ruby
    app sinatra-service
    PORT=8000
    CMD=(ruby app.rb)
}

case_jekyll_site() {
    bookworm_ruby
    app jekyll-site
    IMAGE_ENV[LANG]=C.UTF-8
    CMD=(sh -c 'jekyll build --quiet && cat /tmp/site/index.html')
}

case_julia_job() {
    conda_application conda-julia
    app julia-job
    CMD=(julia fit.jl)
}

case_php_invoices() {
    layer bookworm-php debian bookworm php-{cli,gmp,mbstring,sqlite3,twig,xml}
    app php-invoices
    CMD=(php invoice.php)
}

dotnet_publish() {
    CONDA_PKGS_DIRS=$TMPDIR/pkgs MAMBA_REGISTER_ENVS=false micromamba create --quiet --yes \
        --root-prefix "$TMPDIR/mamba" --override-channels --channel conda-forge --prefix "$TMPDIR/sdk" dotnet-sdk=10.0 >&2
    cp -r "$HERE/files/$LAYER" "$TMPDIR/source"
    HOME=$TMPDIR DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 unshare --net \
        "$TMPDIR/sdk/lib/dotnet/dotnet" publish "$TMPDIR/source" --disable-build-servers --output "$TREE/app" >&2
}

case_dotnet_job() {
    conda_application conda-dotnet
    layer dotnet-job dotnet_publish
    CMD=(/opt/conda/lib/dotnet/dotnet /app/job.dll)
}

case_powershell_tool() {
    conda_application conda-powershell
    IMAGE_ENV[DOTNET_ROOT]=/opt/conda/lib/dotnet
    IMAGE_ENV[POWERSHELL_TELEMETRY_OPTOUT]=1
    IMAGE_ENV[POWERSHELL_UPDATECHECK]=Off
    CMD=(pwsh -NoProfile -Command '3 + 4')
}
