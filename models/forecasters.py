"""Making, saving and loading the three kinds of forecaster."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import GPT2Config, GPT2Model, T5Config, T5ForConditionalGeneration

from autocast.common.store import Store
from autocast.models.backbones import load_gpt2, load_t5
from autocast.models.devices import attention_kind, device
from autocast.models.embeddings import Embedder
from autocast.models.presets import ModelSettings
from autocast.models.runs import WEIGHTS, Run
from autocast.models.static import FidStatic
from autocast.models.temporal import FidTemporal
from autocast.models.weights import load_tensors, save_tensors
from autocast.models.zero_shot import ZeroShot

Forecaster = FidStatic | FidTemporal | ZeroShot


def new_forecaster(
    model: str, settings: ModelSettings, embedder: Embedder | None, training_text: Iterable[str]
) -> Forecaster:
    """An untrained model. FiD Temporal is the one that takes an `embedder`."""
    torch.manual_seed(settings.seed)
    forecaster: Forecaster
    if embedder is not None:
        forecaster = FidTemporal(load_gpt2(settings), embedder, settings)
    else:
        kind = ZeroShot if model == "unifiedqa" else FidStatic
        forecaster = kind(*load_t5(settings, training_text), settings)
    if settings.gradient_checkpointing:
        _backbone(forecaster).activation_checkpointing_enable()
    return forecaster.to(device()).eval()


def save_forecaster(store: Store, path: str, forecaster: Forecaster, record: dict[str, Any]) -> str:
    """One file holds the backbone, every head, the configuration, the tokenizer and `record`."""
    parts = {"config": json.loads(_backbone(forecaster).config.to_json_string())}
    if not isinstance(forecaster, FidTemporal):
        parts["tokenizer"] = forecaster.tokenizer.to_str()
    return save_tensors(store, path, forecaster.state_dict(), record | parts)


def load_forecaster(
    store: Store, path: str, embedder: Embedder | None = None
) -> tuple[Forecaster, dict[str, Any]]:
    """A saved model, on the CPU, and its record. Nothing is downloaded."""
    tensors, record = load_tensors(store, path)
    settings = ModelSettings(**record["settings"])
    forecaster: Forecaster
    with torch.device("meta"):
        if embedder is not None:
            gpt2 = GPT2Model(GPT2Config.from_dict(record["config"]))
            forecaster = FidTemporal(gpt2, embedder, settings)
        else:
            config = T5Config.from_dict(record["config"], attn_implementation=attention_kind())
            # T5Config derives this from an argument that it does not write back.
            config.scale_decoder_outputs = record["config"]["scale_decoder_outputs"]
            kind = ZeroShot if record["model"] == "unifiedqa" else FidStatic
            tokenizer = Tokenizer.from_str(record["tokenizer"])
            forecaster = kind(T5ForConditionalGeneration(config), tokenizer, settings)
    forecaster.load_state_dict(tensors, assign=True)
    return forecaster.eval(), {k: v for k, v in record.items() if k not in ("config", "tokenizer")}


def open_embedder(reader: Run, folder: str | None, skip_missing_articles: bool = False) -> Embedder:
    static, _ = load_forecaster(reader.store, reader.path(WEIGHTS))
    assert isinstance(static, FidStatic)
    static.settings = replace(static.settings, skip_missing_articles=skip_missing_articles)
    return Embedder(static, reader.store, folder)


def open_forecaster(run: Run) -> Forecaster:
    """A finished run's model, ready to forecast. It writes nothing to the store."""
    embedder = None
    if run.record["reader"]:
        embedder = open_embedder(run.open_reader(), None)
    return load_forecaster(run.store, run.path(WEIGHTS), embedder)[0].to(device())


def _backbone(forecaster: Forecaster) -> GPT2Model | T5ForConditionalGeneration:
    return forecaster.gpt2 if isinstance(forecaster, FidTemporal) else forecaster.t5
