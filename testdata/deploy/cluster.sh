#!/usr/bin/env bash
# cluster.sh DIR MANIFEST IMAGE...: starts a cluster of one node, applies the manifest, and prints the pods as JSON
# once none has changed for a while. The images come from the Docker engine.
set -euo pipefail

# In namespaces of its own, it reaches no other host, and leaves no process or mount behind.
if (($$ != 1)); then
    docker save "${@:3}" loadline-deploy/pause:1 >"$1/images.tar"
    exec unshare --net --mount --pid --fork --kill-child --mount-proc "$0" "$@"
fi
cd "$1"
ip link set lo up
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /var/log
mkdir state
mount -t tmpfs tmpfs state
# A kubelet sets these for the whole machine, unless they seem to be right already.
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
    echo "${setting#*=}" >"state/${setting//\//-}"
    mount --bind "state/${setting//\//-}" "/proc/sys/${setting%=*}"
done

cat >containerd.toml <<END
version = 2
root = "$PWD/state/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "docker.io/loadline-deploy/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
END
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupsPerQOS: false
enforceNodeAllocatable: []
evictionHard: {memory.available: 1Mi}
failSwapOn: false
makeIPTablesUtilChains: false
maxPods: 250
resolvConf: ""
END
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens.csv
openssl genrsa -out account.key 2048
export KUBECONFIG=$PWD/kubeconfig HOME=$PWD
{
    kubectl config set-cluster test --server https://127.0.0.1:6443 --insecure-skip-tls-verify
    kubectl config set-credentials test --token "$token"
    kubectl config set-context test --cluster test --user test
    kubectl config use-context test
} >/dev/null

until_it_works() {
    for _ in {1..90}; do
        "$@" >attempt.log 2>&1 && return
        sleep 1
    done
    tail -n 5 ./*.log >&2
    return 1
}

containerd --config containerd.toml >containerd.log 2>&1 &
etcd --data-dir state/etcd >etcd.log 2>&1 &
kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
    --endpoint-reconciler-type none --cert-dir state/certificates --token-auth-file tokens.csv \
    --service-account-issuer test --service-account-key-file account.key --service-account-signing-key-file account.key \
    --service-cluster-ip-range 10.0.0.0/24 --disable-admission-plugins ServiceAccount >apiserver.log 2>&1 &
until_it_works ctr --namespace k8s.io images import images.tar
until_it_works kubectl get service kubernetes
kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --hostname-override node --root-dir "$PWD/state/kubelet" \
    --cert-dir state/certificates >kubelet.log 2>&1 &
until_it_works kubectl get node node
kubectl create --filename "$2" >/dev/null

before='' now=pending
until [[ $now == "$before" && $now != *ContainerCreating* && $now != *Pending* ]] || ((SECONDS > 400)); do
    sleep 15
    before=$now now=$(kubectl get pods --no-headers | awk '{print $1, $2, $3}')
done
kubectl get pods --output json
