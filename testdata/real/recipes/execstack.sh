# shellcheck shell=bash disable=SC2034
# From glibc 2.41 on, dlopen refuses a library that asks for an executable stack.

# The newest Python that CTranslate2 4.4.0 has wheels for is older than trixie's, so conda supplies one.
ctranslate2_on() { # SUITE VERSION
    layer "$1" debian "$1" ca-certificates
    layer conda-python conda_env /opt/python
    layer ctranslate2-deps wheels /opt/python/lib/python3.12/site-packages 3.12
    layer "ctranslate2-$2" wheels /opt/python/lib/python3.12/site-packages 3.12
    IMAGE_ENV[PATH]=/opt/python/bin:$SYSTEM_PATH
}

case_execstack_bookworm() { ctranslate2_on bookworm 4.4.0; }
case_execstack_trixie() { ctranslate2_on trixie 4.4.0; }
case_execstack_trixie_upgraded() { ctranslate2_on trixie 4.6.0; }
