name: image
on: [push, pull_request]

permissions:
  actions: read # the upload of SARIF needs it in a private repository
  contents: read
  security-events: write

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag app .
      - id: loadline
        uses: OWNER/loadline@REF # where your copy of loadline is
        with:
          image: app
          dockerfile: Dockerfile
          args: --gpu h100 --driver 550
      - if: ${{ !cancelled() && steps.loadline.outputs.sarif }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.loadline.outputs.sarif }}
