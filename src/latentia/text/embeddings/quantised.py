"""Run the layers of an encoder like BERT in 8-bit integers, by ONNX Runtime.

Each token's numbers get a scale of their own, and no text is padded. So a text's vector does not
depend on the others in its batch, as it would with the usual one scale for a whole batch.
"""

from itertools import count
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from latentia.core.arrays import Floats, Integers
from latentia.core.compute.threads import ThreadPool, shards

#: The architectures whose layers are BERT's, whatever their tokens and positions.
_LIKE_BERT = ("bert", "roberta", "xlm-roberta", "camembert")
_NARROWEST = 128  # numbers for a token: with fewer, rounding takes longer than it saves
_TOKENS_AT_ONCE = 256  # few enough for a layer's activations to stay in the processor's cache
_INPUT_STEPS = 127
_WEIGHT_STEPS = 63  # since AVX2 adds two products within 16 bits
_FUSED = "com.microsoft"  # the domain of ONNX Runtime's own operators


def suits(network: Any) -> bool:
    """Return whether a ``transformers`` model has the layers that are written out here."""
    config = getattr(network, "config", None)
    return bool(
        config is not None
        and config.model_type in _LIKE_BERT
        and (config.hidden_act, config.is_decoder, network.device.type) == ("gelu", False, "cpu")
        and config.hidden_size >= _NARROWEST
    )


def _array(parameter: Any) -> Floats:
    return np.asarray(parameter.detach().float().numpy())


class _Graph:
    """Operators on tokens × numbers. A value is its name, and an array becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._names = map(str, count())

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [next(self._names)], **attributes))
        return str(self.nodes[-1].output[0])

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), next(self._names)))
        return str(self.constants[-1].name)

    def products(self, values: str, *linears: Any) -> list[str]:
        """Multiply by the weights of each linear layer. Their biases are left to the caller."""
        largest = self("ReduceMax", self("Abs", values), axes=[1])
        scales = self("Mul", self("Max", largest, np.float32(1e-20)), np.float32(1 / _INPUT_STEPS))
        flat = self("Reshape", scales, [-1])
        middle = numpy_helper.from_array(np.array([_INPUT_STEPS + 1], np.uint8))
        zeros = self("ConstantOfShape", self("Shape", flat), value=middle)
        rounded = self("QuantizeLinear", values, flat, zeros, axis=0)
        products = []
        for linear in linears:
            weights = _array(linear.weight).T
            steps = np.maximum(np.abs(weights).max(axis=0), 1e-20) / _WEIGHT_STEPS
            whole = np.rint(weights / steps).astype(np.int8)
            factors = rounded, whole, np.float32(1), steps, np.uint8(_INPUT_STEPS + 1)
            products.append(
                self("Mul", self("MatMulIntegerToFloat", *factors, domain=_FUSED), scales)
            )
        return products

    def added(self, values: str, residual: str, output: Any) -> str:
        """Apply a block's last linear layer, add the residual, and normalise."""
        (product,) = self.products(values, output.dense)
        norm = output.LayerNorm
        summed = self("Sum", product, residual, _array(output.dense.bias))
        constants = _array(norm.weight), _array(norm.bias)
        return self("LayerNormalization", summed, *constants, epsilon=norm.eps)

    def layer(self, values: str, layer: Any, n_heads: int) -> str:
        """Apply self-attention within each text, and then the feed-forward block."""
        own = layer.attention.self
        linears = own.query, own.key, own.value
        by_text = [self("Reshape", each, "shape") for each in self.products(values, *linears)]
        bias = np.concatenate([_array(linear.bias) for linear in linears])
        mixed = self("MultiHeadAttention", *by_text, bias, num_heads=n_heads, domain=_FUSED)
        values = self.added(self("Flatten", mixed, axis=2), values, layer.attention.output)
        (wide,) = self.products(values, layer.intermediate.dense)
        wide = self("BiasGelu", wide, _array(layer.intermediate.dense.bias), domain=_FUSED)
        return self.added(wide, values, layer.output)


class Layers:
    """The layers of a model that :func:`suits`, and a ``forward`` to take the place of its own."""

    def __init__(self, network: Any, n_threads: int) -> None:
        self._embeddings = network.embeddings
        graph, values = _Graph(), "tokens"
        for layer in network.encoder.layer:
            values = graph.layer(values, layer, network.config.num_attention_heads)
        rows = ["n_tokens", network.config.hidden_size]
        tokens, shape, result = (
            helper.make_tensor_value_info("tokens", TensorProto.FLOAT, rows),
            helper.make_tensor_value_info("shape", TensorProto.INT64, [3]),
            helper.make_tensor_value_info(values, TensorProto.FLOAT, rows),
        )
        model = helper.make_model(
            helper.make_graph(graph.nodes, "layers", [tokens, shape], [result], graph.constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
            ir_version=8,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # as whole texts divide better among threads
        self._n_threads = n_threads
        options.enable_mem_pattern = False  # which it would keep for every shape
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )

    def forward(
        self, input_ids: Any, attention_mask: Any, token_type_ids: Any = None, **_: Any
    ) -> Any:
        """Return each token's last hidden state. Texts of one length go through together."""
        from transformers.modeling_outputs import BaseModelOutput

        states = self._embeddings(input_ids=input_ids, token_type_ids=token_type_ids)
        hidden, mask = _array(states), attention_mask.numpy() > 0
        lengths = mask.sum(axis=1)

        def run(rows: Integers) -> None:
            texts, tokens = np.nonzero(mask[rows])
            places = rows[texts], tokens
            shape = np.array([len(rows), -1, hidden.shape[2]])
            (hidden[places],) = self._session.run(None, {"tokens": hidden[places], "shape": shape})

        groups = (np.flatnonzero(lengths == length) for length in np.unique(lengths))
        parts = [rows[part] for rows in groups for part in shards(lengths[rows], _TOKENS_AT_ONCE)]
        with ThreadPool(self._n_threads) as workers:
            workers.each(run, parts)
        return BaseModelOutput(last_hidden_state=states.new_tensor(hidden))
