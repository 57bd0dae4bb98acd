# shellcheck shell=bash disable=SC2034
# ML tools and Python services, each started by its own command.

offline_hub() {
    IMAGE_ENV[HF_HUB_OFFLINE]=1
    IMAGE_ENV[HF_HUB_DISABLE_TELEMETRY]=1
    IMAGE_ENV[HF_HUB_DISABLE_UPDATE_CHECK]=1
}

case_jupyterlab() {
    venv_wheels jupyterlab
    CMD=(jupyter lab --allow-root --no-browser --ip 127.0.0.1 --LabApp.news_url=
        --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate)
    serves 8888 /api
}

# The hub starts its proxy, which is written for Node.
case_jupyterhub() {
    conda_on_path jupyterhub
    WORKDIR=/srv
    CMD=(jupyterhub --ip 127.0.0.1)
    serves 8000 /hub/health
}

case_mlflow() {
    system_wheels mlflow
    IMAGE_ENV[MLFLOW_DISABLE_TELEMETRY]=true
    IMAGE_ENV[MLFLOW_SERVER_ENABLE_JOB_EXECUTION]=false
    WORKDIR=/srv
    CMD=(mlflow server --host 127.0.0.1 --workers 1)
    serves 5000 /health
}

case_tensorboard() {
    system_wheels tensorboard
    CMD=(tensorboard --logdir /srv --host 127.0.0.1)
    serves 6006 /data/environment
}

case_streamlit() {
    venv_wheels streamlit
    IMAGE_ENV[STREAMLIT_BROWSER_GATHER_USAGE_STATS]=false
    IMAGE_ENV[STREAMLIT_SERVER_HEADLESS]=true
    ENTRYPOINT=(streamlit)
    CMD=(hello --server.address 127.0.0.1)
    serves 8501 /_stcore/health
}

case_gradio() {
    system_wheels gradio
    offline_hub
    IMAGE_ENV[GRADIO_ANALYTICS_ENABLED]=False
    CMD=(gradio environment)
    finishes 'gradio version'
}

case_ray() {
    system_wheels ray
    files ray-cluster
    IMAGE_ENV[HOME]=/root
    IMAGE_ENV[RAY_USAGE_STATS_ENABLED]=0
    # Otherwise Ray replaces the loopback's address by looking for a route to the internet.
    IMAGE_ENV[RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER]=0
    local options='--node-ip-address 127.0.0.2 --num-cpus 1 --object-store-memory 100000000 --include-dashboard false'
    CMD=(sh -c "ray get-auth-token --generate >/dev/null && exec ray start --head --block $options")
    logs 'Ray runtime started'
}

case_bentoml() {
    venv_wheels bentoml
    IMAGE_ENV[BENTOML_DO_NOT_TRACK]=True
    ENTRYPOINT=(bentoml)
    CMD=(models list)
    finishes 'Tag'
}

case_dask() {
    conda_activated dask
    CMD=(dask scheduler --host 127.0.0.1 --dashboard-address 127.0.0.1:8787)
    serves 8787 /health
}

case_datasette() {
    system_wheels datasette
    CMD=(datasette serve --memory)
    serves 8001 /-/versions.json
}

case_devpi() {
    venv_wheels devpi
    CMD=(sh -c 'devpi-init --no-root-pypi && exec devpi-server --offline-mode --host 127.0.0.1')
    serves 3141 /+api
}

case_transformers() {
    venv_wheels transformers
    offline_hub
    ENTRYPOINT=(transformers)
    CMD=(env)
    finishes 'Safetensors version'
}

case_huggingface_hub() {
    system_wheels huggingface-hub
    offline_hub
    ENTRYPOINT=(hf)
    CMD=(env)
    finishes 'huggingface_hub version'
}

# Without a model it can only load its engine and its decoders.
case_whisper() {
    system_wheels whisper
    offline_hub
    ENTRYPOINT=(whisper-ctranslate2)
    CMD=(--help)
    finishes --compute_type
}

case_flower() {
    system_wheels flower
    CMD=(celery --broker memory:// flower --address=127.0.0.1)
    serves 5555 /healthcheck
}

case_optuna() {
    system_wheels optuna
    IMAGE_ENV[STORAGE]=sqlite:////srv/studies.db
    # shellcheck disable=SC2016
    CMD=(sh -c 'optuna create-study --storage "$STORAGE" && exec optuna-dashboard "$STORAGE"')
    serves 8080 /api/studies
}

case_dvc() {
    venv_wheels dvc
    sample_data
    IMAGE_ENV[DVC_NO_ANALYTICS]=1
    CMD=(sh -c 'dvc init --no-scm -q && dvc config core.check_update false && dvc add -q genes.fasta && cat ./*.dvc')
    finishes md5
}

# It tells a file's type with a model of its own, on ONNX Runtime.
case_markitdown() {
    system_wheels markitdown
    sample_data
    IMAGE_ENV[ORT_DISABLE_TELEMETRY]=1
    ENTRYPOINT=(python3 -m markitdown)
    CMD=(page.html)
    finishes '# Harvest'
}

case_spacy() {
    venv_wheels spacy
    CMD=(python -m spacy init config - --lang en --pipeline ner)
    finishes '[components.ner]'
}

case_luigi() {
    system_wheels luigi
    CMD=(luigid --address 127.0.0.1 --state-path /srv/state)
    serves 8082 /api/graph
}

case_marimo() {
    venv_wheels marimo
    IMAGE_ENV[MARIMO_SKIP_UPDATE_CHECK]=1
    WORKDIR=/srv
    CMD=(marimo edit --headless --no-token --host 127.0.0.1)
    serves 2718 /health
}

case_httpbin() {
    bookworm_python
    debs python3-httpbin gunicorn python3-gevent
    CMD=(gunicorn --bind 127.0.0.1:8000 --worker-class gevent httpbin:app)
    serves 8000 /get
}

case_torchrun() {
    conda_on_path torch
    IMAGE_ENV[OMP_NUM_THREADS]=1
    ENTRYPOINT=(torchrun --nproc-per-node 1 --master-addr 127.0.0.1)
    CMD=(-m torch.utils.collect_env)
    finishes 'PyTorch version: 2'
}

# It launches a script of its own, which trains a tiny model.
case_accelerate() {
    conda_on_path torch
    layer trace-accelerate wheels /opt/conda/lib/python3.12/site-packages 3.12
    offline_hub
    IMAGE_ENV[OMP_NUM_THREADS]=1
    CMD=(accelerate test)
    finishes 'Test is a success'
}

case_mlserver() {
    venv_wheels mlserver
    IMAGE_ENV[MLSERVER_HOST]=127.0.0.1
    CMD=(mlserver start /srv)
    serves 8080 /v2/health/ready
}
