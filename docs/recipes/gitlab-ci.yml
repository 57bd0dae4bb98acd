# Checks the image that an earlier job pushed. LOADLINE_WHEEL is the URL or path of your wheel.
loadline:
  stage: test
  image: python:3-slim
  variables:
    DOCKER_CONFIG: /tmp/docker
    LOADLINE_CACHE_DIR: .loadline-cache
  cache:
    key: loadline
    paths: [.loadline-cache]
    when: always
  script:
    - pip install "$LOADLINE_WHEEL"
    - mkdir -p "$DOCKER_CONFIG"
    - login=$(printf %s "$CI_REGISTRY_USER:$CI_REGISTRY_PASSWORD" | base64 -w 0)
    - printf '{"auths":{"%s":{"auth":"%s"}}}' "$CI_REGISTRY" "$login" >"$DOCKER_CONFIG/config.json"
    - loadline check "$CI_REGISTRY_IMAGE:$CI_COMMIT_SHA" --dockerfile Dockerfile
      -o gitlab=loadline.json -o junit=loadline.xml -o html=loadline.html
  artifacts:
    when: always
    paths: [loadline.html]
    reports:
      codequality: loadline.json
      junit: loadline.xml
