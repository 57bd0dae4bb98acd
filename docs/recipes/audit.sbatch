#!/usr/bin/env bash
# Usage: sbatch audit.sbatch IMAGES REPORTS [OPTION]...
# Each task audits its share of IMAGES. When all have ended: loadline audit --merge REPORTS --out REPORTS
#SBATCH --job-name=loadline
#SBATCH --array=0-7
#SBATCH --cpus-per-task=2
#SBATCH --mem=2G
#SBATCH --time=1:00:00
set -euo pipefail

images=$1 reports=$2
shift 2
share=$((SLURM_ARRAY_TASK_ID - ${SLURM_ARRAY_TASK_MIN:-0}))
exec loadline audit "$images" --out "$reports" --shard "$share/$SLURM_ARRAY_TASK_COUNT" --jobs 2 "$@"
