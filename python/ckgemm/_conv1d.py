"""GPT-2's linear layer. This needs transformers, so it is imported only for a model with one."""

from torch import Tensor
from transformers import pytorch_utils

from ._activations import ActivationName
from ._layers import Layer
from ._linear import linear


class Conv1D(Layer, pytorch_utils.Conv1D):
    replaces = pytorch_utils.Conv1D
    output_dim = 1

    def forward(
        self,
        x: Tensor,
        *,
        activation: ActivationName | None = None,
        residual: Tensor | None = None,
    ) -> Tensor:
        return linear(x, self.weight.T, self.bias, activation=activation, residual=residual)

    def __repr__(self) -> str:
        return f"ckgemm.{super().__repr__()}"
