#!/usr/bin/env bash
# Usage: sbatch audit.sbatch IMAGES REPORTS [OPTION]...
# Each task checks its share of IMAGES/*.sif, and prints a verdict for each. Number tasks from 0.
#SBATCH --job-name=loadline
#SBATCH --array=0-7
#SBATCH --cpus-per-task=2
#SBATCH --mem=2G
#SBATCH --time=1:00:00
set -euo pipefail
shopt -s nullglob

images=("$1"/*.sif)
reports=$2
shift 2
mkdir -p "$reports"

verdicts=(passed failed unchecked)
for ((i = SLURM_ARRAY_TASK_ID; i < ${#images[@]}; i += SLURM_ARRAY_TASK_COUNT)); do
    report=$reports/$(basename "${images[i]}" .sif)
    status=0
    loadline check "${images[i]}" -o "json=$report.json" -o "html=$report.html" "$@" \
        >"$report.txt" 2>&1 || status=$?
    echo "${verdicts[status]:-unchecked} ${images[i]}"
done
