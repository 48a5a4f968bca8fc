"""all-MiniLM-L6-v2 for semantic-router, through ONNX, which needs no PyTorch."""

from functools import cache

from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession
from semantic_router.encoders import DenseEncoder
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"

_tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
_tokenizer.no_padding()
_model = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))


@cache
def _embed(text):
    tokens = _tokenizer.encode(text)
    inputs = {
        "input_ids": [tokens.ids],
        "attention_mask": [tokens.attention_mask],
        "token_type_ids": [tokens.type_ids],
    }
    return _model.run(None, inputs)[0][0].mean(axis=0).tolist()


class MiniLM(DenseEncoder):
    name: str = MODEL

    def __call__(self, docs):
        return list(map(_embed, docs))
