# shellcheck shell=bash disable=SC2034
# Servers and language runtimes from Debian, with their native modules.

SERVER_PACKAGES=(
    curl apache2 redis-server postgresql-15 postgresql-plperl-15
    nginx libnginx-mod-http-{image-filter,xslt-filter,perl,geoip,lua} libnginx-mod-stream{,-geoip}
    php-cli php-{curl,gd,intl,mbstring,mysql,pgsql,xml} libapache2-mod-php
    ruby ruby-{nokogiri,pg} libdbd-pg-perl libxml-libxml-perl nodejs node-sqlite3 r-base-core r-cran-matrix
)

case_servers() {
    layer bookworm-servers debian bookworm "${SERVER_PACKAGES[@]}"
    ENTRYPOINT=(nginx)
    CMD=(-g 'daemon off;')
}

case_servers_postgres() {
    case_servers
    IMAGE_ENV[PATH]=$SYSTEM_PATH:/usr/lib/postgresql/15/bin
    ENTRYPOINT=(postgres)
    CMD=()
}

case_servers_postgres_no_icu() {
    case_servers_postgres
    layer no-libicui18n remove '/usr/lib/x86_64-linux-gnu/libicui18n.so*'
}

case_servers_nginx_module() {
    case_servers
    layer no-libgeoip remove '/usr/lib/x86_64-linux-gnu/libGeoIP.so*'
}
