"""Similarity by meaning: all-MiniLM-L6-v2 through ONNX Runtime. It needs the extra `[semantic]`."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import tokenizers
from numpy.typing import NDArray

from runatlas.errors import RunatlasError
from runatlas.project.similarity.measure import Pool
from runatlas.project.similarity.words import split_identifiers

HUB_MODEL = "Xenova/all-MiniLM-L6-v2"
_MAX_TOKENS = 256  # what the model was trained to read
_BATCH = 32
_WIDTH = 384


class Semantic:
    """The `Measure` that compares meanings. Without a folder, its model comes from the Hugging Face hub."""

    name = "all-MiniLM-L6-v2"
    threshold = 0.48

    def __init__(self, folder: Path | None = None) -> None:
        try:
            if folder:
                vocabulary, weights = folder / "tokenizer.json", folder / "onnx" / "model.onnx"
                if not weights.exists():
                    weights = folder / "model.onnx"
            else:
                vocabulary, weights = _from_hub("tokenizer.json"), _from_hub("onnx/model.onnx")
            tokenizer = tokenizers.Tokenizer.from_file(vocabulary)
            tokenizer.truncation = tokenizers.Truncation(max_length=_MAX_TOKENS)
            tokenizer.padding = tokenizers.Padding()
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(str(weights), providers=["CPUExecutionProvider"])
            width = self._embed(["test"]).shape[1]
            if width != _WIDTH:
                raise ValueError(f"its vectors have {width} numbers, not {_WIDTH}")
        except Exception as error:  # the three libraries share no base class
            cause = str(error).strip().partition("\n")[0]
            raise RunatlasError(f"{folder or HUB_MODEL}: cannot load the model: {cause}") from error

    def nearest(self, db: sqlite3.Connection, text: str, pool: Pool, limit: int) -> list[tuple[str, float]]:
        """The pool's objects nearest in meaning to a text, with their raw scores."""
        condition, values = pool.sql()
        query = f"SELECT object, text, vector FROM documents LEFT JOIN vectors USING (text) WHERE {condition}"
        rows = db.execute(query, values).fetchall()
        if not rows:
            return []
        # Texts of like length are embedded together, which saves padding.
        new = sorted({document for _, document, vector in rows if vector is None}, key=len)
        made = dict(zip(new, (vector.tobytes() for vector in self._embed(new)), strict=True)) if new else {}
        db.executemany("INSERT INTO vectors VALUES (?, ?)", made.items())
        matrix = np.frombuffer(b"".join(vector or made[document] for _, document, vector in rows), np.float32)
        scores = matrix.reshape(len(rows), _WIDTH) @ self._embed([text])[0]
        return [(rows[place][0], float(scores[place])) for place in np.argsort(-scores, kind="stable")[:limit]]

    def likeness(self, db: sqlite3.Connection, text: str, phrases: Sequence[str]) -> float:
        """How like `text` the nearest phrase is, by their meaning."""
        vectors = self._embed([text, *phrases])
        return float((vectors[1:] @ vectors[0]).max())

    def _embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Unit vectors: the mean over each text's tokens."""
        batches = []
        for start in range(0, len(texts), _BATCH):
            encodings = self._tokenizer.encode_batch(
                [split_identifiers(text) for text in texts[start : start + _BATCH]]
            )
            ids = np.array([encoding.ids for encoding in encodings], np.int64)
            mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            summed = (self._session.run(None, inputs)[0] * mask[:, :, None]).sum(axis=1)
            batches.append(summed / np.linalg.norm(summed, axis=1, keepdims=True))
        return np.concatenate(batches).astype(np.float32)


def _from_hub(file: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(HUB_MODEL, file)
    return Path(cached if isinstance(cached, str) else hf_hub_download(HUB_MODEL, file))
