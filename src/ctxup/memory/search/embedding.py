"""Finds, downloads and runs the model for semantic search: all-MiniLM-L6-v2 in ONNX.

Its libraries come with the `semantic` extra, and are imported only when the model is used.
"""

import os
from importlib.util import find_spec

from ctxup.base.errors import CtxupError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Vector = Any

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_TOKENIZER = "tokenizer.json"
_SHA256 = {
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    _TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_LIBRARIES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
# The model was trained on texts of up to this length.
_MAX_TOKENS = 128
_DOWNLOAD_AGAIN = "Run `ctxup configure --search hybrid --model-dir ''` to download it, or name another folder."


def download_folder(cache_dir: str) -> str:
    return os.path.join(cache_dir, "models", f"all-MiniLM-L6-v2-{_REVISION[:8]}")


def check_libraries() -> None:
    if missing := [name for name in _LIBRARIES if find_spec(name) is None]:
        raise CtxupError(
            f"Semantic search needs ctxup's `semantic` extra, and {missing[0]} is not installed.",
            "Run the install script again with --semantic.",
            code="no_semantic_extra",
        )


def weights_in(folder: str) -> str:
    """Returns the path of the model's weights. Raises if the folder does not hold a model."""
    paths = (os.path.join(folder, name) for name in _WEIGHTS)
    weights = next(filter(os.path.isfile, paths), None)
    if weights is None or not os.path.isfile(os.path.join(folder, _TOKENIZER)):
        cause = f"The model for semantic search is not in {folder}, which needs {_TOKENIZER} and {_WEIGHTS[0]}."
        raise CtxupError(cause, _DOWNLOAD_AGAIN, code="no_model")
    return weights


def is_downloaded(folder: str) -> bool:
    """Whether the folder has exactly the files that this release expects."""
    import hashlib

    try:
        for name, expected in _SHA256.items():
            with open(os.path.join(folder, name), "rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != expected:
                    return False
    except OSError:
        return False
    return True


def download(folder: str) -> None:
    """Fetches the model, with a progress bar on a terminal. The folder appears only once its files are verified."""
    import shutil
    import tempfile

    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    # The Xet transfer client keeps logs and a cache of its own in the home folder.
    os.environ["HF_HUB_DISABLE_XET"] = "1"
    from huggingface_hub import hf_hub_download

    fix = "Try again, or download it elsewhere and name the folder with --model-dir."
    try:
        os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=os.path.dirname(folder)) as scratch:
            fetched = os.path.join(scratch, "model")
            for name in _SHA256:
                hf_hub_download(REPOSITORY, name, revision=_REVISION, local_dir=fetched, cache_dir=scratch, token=False)
            if not is_downloaded(fetched):
                raise ValueError("its files do not have the expected checksums")
            shutil.rmtree(folder, ignore_errors=True)
            os.replace(fetched, folder)
    except Exception as error:  # The library raises its HTTP client's errors as well as its own.
        cause = f"{REPOSITORY} could not be downloaded: {_first_line(error)}"
        raise CtxupError(cause, fix, code="download_failed") from error


class Model:
    """The loaded model. Raises if the libraries or the files are missing or damaged."""

    def __init__(self, folder: str) -> None:
        check_libraries()
        weights = weights_in(folder)
        # ONNX Runtime's builds report usage to Microsoft and store a device id, unless this is set before the import.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        try:
            import onnxruntime
            from tokenizers import Tokenizer

            onnxruntime.disable_telemetry_events()  # For Windows' own tracing, which ignores the variable.
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = options.inter_op_num_threads = 1
            options.log_severity_level = 4
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_file(os.path.join(folder, _TOKENIZER))
            tokenizer.padding = tokenizer.truncation = None
            self._tokenizer = tokenizer.compile()
            self.embed("test")
        except Exception as error:  # Both libraries raise plain exceptions from native code.
            cause = f"The model in {folder} cannot be loaded: {_first_line(error)}"
            raise CtxupError(cause, _DOWNLOAD_AGAIN, code="bad_model") from error

    def embed(self, text: str) -> "Vector":
        """Returns a vector of length 1 for the meaning of the text's beginning."""
        import numpy

        ids = list(self._tokenizer.encode(text[: _MAX_TOKENS * 12].encode(errors="replace").decode()).ids)
        tokens = numpy.array([ids[:-1][: _MAX_TOKENS - 1] + ids[-1:]], dtype=numpy.int64)
        inputs = {"input_ids": tokens, "attention_mask": tokens * 0 + 1, "token_type_ids": tokens * 0}
        vector = self._session.run(None, inputs)[0][0].mean(axis=0)
        return vector / numpy.linalg.norm(vector)


def _first_line(error: Exception) -> str:
    from ctxup.base.terminal_text import one_line

    return f"{one_line(str(error).strip().partition(chr(10))[0] or type(error).__name__, 200).rstrip('.')}."
