"""PyTorch Geometric, tuned and as documented."""

from functools import cached_property

import torch
from torch import Tensor, nn
from torch_geometric import nn as pyg
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from layers import Bound, Product
from problem import Adjacency
from setups import Documented, Projected, Tuned


class TunedPyg(Tuned):
    """Products are the CSR products that PyG's layers call when given a sparse adjacency."""

    def product(self, adjacency: Adjacency) -> Product:
        return adjacency.to_csr().matmul

    def maximum(self) -> Product:
        pattern = Adjacency(self.problem.edges, torch.ones(self.problem.nodes), None).to_csr()
        return lambda x: torch.sparse.mm(pattern, x, "amax")

    @cached_property
    def looped_edges(self) -> Tensor:
        return self.problem.with_loops()

    def attention(self, inputs: int, outputs: int, heads: int, *, concat: bool) -> nn.Module:
        v2, width, p = self.recipe.model == "gatv2", heads * outputs, self.recipe.attention_dropout
        kind = pyg.GATv2Conv if v2 else pyg.GATConv
        conv = kind(width, outputs, heads, concat, dropout=p, add_self_loops=False)
        for projection in ("lin_l", "lin_r") if v2 else ("lin",):
            setattr(conv, projection, nn.Identity())
        attend = Bound(conv, lambda conv, z: conv(z, self.looped_edges))
        return Projected(attend, inputs, width, v2=v2)

    def relational(self, inputs: int, outputs: int) -> nn.Module:
        return self.typed(pyg.FastRGCNConv, inputs, outputs)

    def typed(self, kind: type[nn.Module], inputs: int, outputs: int) -> nn.Module:
        graph = self.problem
        conv = kind(inputs, outputs, graph.relation_count, num_bases=self.recipe.bases)
        return Bound(conv, lambda conv, x: conv(x, graph.edges, graph.relations))


class DocumentedPyg(Documented, TunedPyg):
    """Every layer is given the edge list."""

    def on_edges(self, conv: nn.Module) -> nn.Module:
        return Bound(conv, lambda conv, x: conv(x, self.problem.edges))

    def gcn(self, inputs: int, outputs: int) -> nn.Module:
        return self.on_edges(pyg.GCNConv(inputs, outputs))

    def sage(self, inputs: int, outputs: int) -> nn.Module:
        return self.on_edges(pyg.SAGEConv(inputs, outputs, self.recipe.aggregator))

    def attention(self, inputs: int, outputs: int, heads: int, *, concat: bool) -> nn.Module:
        kind = pyg.GATv2Conv if self.recipe.model == "gatv2" else pyg.GATConv
        p = self.recipe.attention_dropout
        return self.on_edges(kind(inputs, outputs, heads, concat, dropout=p))

    def relational(self, inputs: int, outputs: int) -> nn.Module:
        return self.typed(pyg.RGCNConv, inputs, outputs)

    def teleport(self) -> nn.Module:
        return self.on_edges(pyg.APPNP(self.recipe.hops, self.recipe.restart))

    def sgc(self) -> nn.Module:
        shape = self.problem.inputs, self.problem.classes
        return self.on_edges(pyg.SGConv(*shape, self.recipe.hops, cached=True))

    def gcnii(self, depth: int) -> nn.Module:
        recipe = self.recipe
        conv = pyg.GCN2Conv(recipe.hidden, recipe.restart, recipe.lambda_, depth, normalize=False)
        edges, weights = gcn_norm(self.problem.edges, num_nodes=self.problem.nodes)
        return Bound(conv, lambda conv, x, x_0: conv(x, x_0, edges, weights))
