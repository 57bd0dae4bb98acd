import sys
from pathlib import Path

import numpy as np
import onnx.parser
import onnxruntime as ort
from tokenizers import Tokenizer

from matcher import picture


def main(caption: str) -> None:
    ort.disable_telemetry_events()
    model = onnx.parser.parse_model(Path("model.onnxtxt").read_text())
    session = ort.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file("tokenizer.json").compile()
    tokens = np.array(tokenizer.encode(caption).ids, np.int64)
    [scores] = session.run(None, {"pixels": picture.prepare(picture.sample()), "tokens": tokens})
    print(scores.round(3))


if __name__ == "__main__":
    main(sys.argv[1])
