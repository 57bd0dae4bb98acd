import sys

import h5py
import numpy as np
from Bio import SeqIO
from numba import njit


@njit
def longest_run(bases: np.ndarray) -> int:
    best = run = 1
    for index in range(1, len(bases)):
        run = run + 1 if bases[index] == bases[index - 1] else 1
        best = max(best, run)
    return best


with h5py.File("/tmp/reads.h5", "w") as store:
    for record in SeqIO.parse(sys.argv[1], "fasta"):
        bases = np.frombuffer(bytes(record.seq), np.uint8)
        store.create_dataset(record.id, data=bases, compression="gzip")
        print(record.id, record.seq.translate(to_stop=True), longest_run(bases))
