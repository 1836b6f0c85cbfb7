"""DGL, tuned and as documented."""

from functools import cached_property

import dgl
import torch
from dgl import function as fn
from dgl import nn as dglnn
from torch import Tensor, nn

from layers import Bound, Product
from problem import Adjacency
from setups import Documented, Projected, Tuned


class TunedDgl(Tuned):
    """Graphs have 32-bit indices."""

    fused_adam = False  # Its version of torch has none for a CPU.
    index_type = torch.int32

    def graph(self, edges: Tensor) -> dgl.DGLGraph:
        return dgl.graph(tuple(edges), num_nodes=self.problem.nodes, idtype=self.index_type)

    @cached_property
    def looped(self) -> dgl.DGLGraph:
        return self.graph(self.problem.with_loops())

    def product(self, adjacency: Adjacency) -> Product:
        # Only unweighted sums reach DGL's vectorised kernel, so rows are scaled around one.
        graph, left, right = self.graph(adjacency.edges), adjacency.left[:, None], adjacency.right
        return lambda x: (
            left * dgl.ops.copy_u_sum(graph, x if right is None else right[:, None] * x)
        )

    def maximum(self) -> Product:
        graph = self.graph(self.problem.edges)

        def maximum(x: Tensor) -> Tensor:
            with graph.local_scope():
                graph.ndata["x"] = x
                graph.update_all(fn.copy_u("x", "message"), fn.max("message", "y"))
                return graph.ndata["y"]

        return maximum

    def attention(self, inputs: int, outputs: int, heads: int, *, concat: bool) -> nn.Module:
        v2, width = self.recipe.model == "gatv2", heads * outputs
        attend = self.stock_attention(width, outputs, heads, concat=concat)
        for projection in ("fc_src", "fc_dst") if v2 else ("fc",):
            setattr(attend.layer, projection, nn.Identity())
        return Projected(attend, inputs, width, v2=v2)

    def stock_attention(self, inputs: int, outputs: int, heads: int, *, concat: bool) -> Bound:
        kind = dglnn.GATv2Conv if self.recipe.model == "gatv2" else dglnn.GATConv
        p = self.recipe.attention_dropout
        conv = kind(inputs, outputs, heads, attn_drop=p, allow_zero_in_degree=True)
        if concat or heads == 1:
            return Bound(conv, lambda conv, x: conv(self.looped, x).flatten(1))
        return Bound(conv, lambda conv, x: conv(self.looped, x).mean(1))


class DocumentedDgl(Documented, TunedDgl):
    """Its `SAGEConv` has no plain maximum, so only the mean is documented."""

    index_type = torch.int64

    def on_graph(self, conv: nn.Module) -> nn.Module:
        return Bound(conv, lambda conv, *inputs: conv(self.looped, *inputs))

    def gcn(self, inputs: int, outputs: int) -> nn.Module:
        return self.on_graph(dglnn.GraphConv(inputs, outputs))

    def sage(self, inputs: int, outputs: int) -> nn.Module:
        graph = self.graph(self.problem.edges)
        conv = dglnn.SAGEConv(inputs, outputs, self.recipe.aggregator)
        return Bound(conv, lambda conv, x: conv(graph, x))

    def attention(self, inputs: int, outputs: int, heads: int, *, concat: bool) -> nn.Module:
        return self.stock_attention(inputs, outputs, heads, concat=concat)

    def teleport(self) -> nn.Module:
        return self.on_graph(dglnn.APPNPConv(self.recipe.hops, self.recipe.restart))

    def sgc(self) -> nn.Module:
        shape = self.problem.inputs, self.problem.classes
        return self.on_graph(dglnn.SGConv(*shape, self.recipe.hops, cached=True))

    def gcnii(self, depth: int) -> nn.Module:
        recipe = self.recipe
        conv = dglnn.GCN2Conv(recipe.hidden, depth, recipe.restart, recipe.lambda_, bias=False)
        nn.init.xavier_uniform_(conv.weight1)
        return self.on_graph(conv)
