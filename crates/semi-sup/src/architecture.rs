//! From a recipe to a network: each model as a composition of layers.

use gnn_layers::{
    Activation, Aggregator, BatchNorm, Biased, Diffusion, DropNodes, Gat, Gatv2, Gcn, Gcnii,
    GcniiSettings, HeadMean, Heads, Join, Jump, Layer, LayerNorm, Layout, Linear, Network, Noise,
    Residual, Shape, Sharing, Stack, hgcn, rgcn, rgcn_table, sage,
};
use graph_core::{Adjacency, Features};

use crate::{Method, Norm, OwnLayers, Recipe, Skip, Start};

/// All that the shape of a network depends on.
#[derive(Clone, Copy)]
pub(crate) struct Blueprint<'a> {
    pub(crate) recipe: &'a Recipe,
    /// Only their width and storage count.
    pub(crate) features: &'a Features,
    pub(crate) classes: usize,
    /// Without their inverses.
    pub(crate) relations: usize,
    /// For an R-GCN without features.
    pub(crate) typed: Option<&'a Adjacency>,
    pub(crate) own_layers: Option<&'a OwnLayers<'a>>,
}

impl Blueprint<'_> {
    /// The network of a trained method, and the layout of its parameters.
    pub(crate) fn network(self) -> (Network, Layout) {
        let (body, mut layout) = self.body();
        let network = Network::new(body)
            .input_dropout(layout.dropout(self.recipe.input_dropout))
            .edge_dropout(layout.dropout(self.recipe.edge_dropout));
        (network, layout)
    }

    pub(crate) fn body(self) -> (Stack, Layout) {
        let mut builder = Builder::new(self);
        let body = match self.own_layers {
            Some(layers) => layers(&mut builder.layout),
            None => builder.body(),
        };
        (body, builder.layout)
    }

    /// The layers without the last linear map, if there is any other.
    pub(crate) fn headless(self) -> Option<Stack> {
        let mut builder = Builder { headless: true, ..Builder::new(self) };
        let body = builder.body();
        (builder.depth > 0 && self.own_layers.is_none()).then_some(body)
    }

    /// A stack as its embedding and the rest, with the parameters of [`Blueprint::network`].
    pub(crate) fn in_two(self) -> [Stack; 2] {
        let mut builder = Builder::new(self);
        [builder.embedding(), builder.layers(Stack::default())]
    }
}

/// Declares layers from the input on, tracking the width.
struct Builder<'a> {
    plan: Blueprint<'a>,
    recipe: &'a Recipe,
    layout: Layout,
    width: usize,
    /// The number of layers with weights so far.
    depth: usize,
    headless: bool,
}

impl<'a> Builder<'a> {
    fn new(plan: Blueprint<'a>) -> Self {
        let (Blueprint { recipe, features, .. }, mut layout) = (plan, Layout::default());
        (layout.weight_decay, layout.he_init) = (recipe.weight_decay, recipe.init == Start::He);
        let width = if features.is_absent() { features.node_count() } else { features.width() };
        Self { plan, recipe, layout, width, depth: 0, headless: false }
    }

    fn body(&mut self) -> Stack {
        let Recipe { model, hops, restart, .. } = *self.recipe;
        match model {
            Method::Sgc => self.sgc(),
            Method::Appnp => self.stack().then(Diffusion::page_rank(hops, restart)),
            Method::Gcnii => self.gcnii(),
            Method::Grand => self.grand(),
            _ => self.stack(),
        }
    }

    /// Appends the linear map to the classes.
    fn read_out(&mut self, stack: Stack) -> Stack {
        if self.headless { stack } else { stack.then(self.linear(self.classes())) }
    }

    fn classes(&self) -> usize {
        self.plan.classes
    }

    /// The name and shape of the next layer with weights.
    fn next(&mut self, output: usize) -> (String, Shape) {
        self.depth += 1;
        if self.depth > 1 && self.recipe.model != Method::Gcnii {
            self.layout.weight_decay =
                self.recipe.inner_weight_decay.unwrap_or(self.recipe.weight_decay);
        }
        let input = std::mem::replace(&mut self.width, output);
        (format!("layer{}", self.depth), Shape { input, output, bias: self.recipe.bias })
    }

    fn linear(&mut self, output: usize) -> Linear {
        let (name, shape) = self.next(output);
        Linear::new(&mut self.layout, &name, shape)
    }

    fn activated(&mut self, stack: Stack) -> Stack {
        stack.activate(self.recipe.activation, self.layout.dropout(self.recipe.dropout))
    }

    fn stack(&mut self) -> Stack {
        let embedding = self.embedding();
        self.layers(embedding)
    }

    /// A linear layer and the activation, or nothing.
    fn embedding(&mut self) -> Stack {
        if !self.recipe.embed && !self.needs_dense_input() {
            return Stack::default();
        }
        let linear = Stack::new(self.linear(self.hidden_width()));
        self.activated(linear)
    }

    /// Appends layers of one kind, with whatever residuals, norms and jumps the recipe asks for.
    fn layers(&mut self, stack: Stack) -> Stack {
        let Recipe { model, layers, readout, jumping, output_heads: heads, .. } = *self.recipe;
        // The output of a hyperbolic layer is a point, which only a readout turns into logits.
        let readout = readout || jumping.is_some() || model == Method::Hgcn;
        let (hidden, classes) =
            (self.hidden_layers(stack, layers - usize::from(!readout)), self.classes());
        match model {
            _ if readout => self.read_out(hidden),
            Method::Gcn if self.headless => hidden.then(Diffusion::page_rank(1, 0.0)),
            _ if self.headless => hidden,
            Method::Gat | Method::Gatv2 if heads > 1 => {
                hidden.then(self.convolution(classes * heads, heads)).then(HeadMean(heads))
            }
            _ => hidden.then(self.convolution(classes, 1)),
        }
    }

    /// These layers would fill in the zeros of sparse features, so a linear layer goes before them,
    /// as in the pooling form of the GraphSAGE paper.
    fn needs_dense_input(&self) -> bool {
        let takes_maximum =
            self.recipe.model == Method::Sage && self.recipe.aggregator == Aggregator::Max;
        match self.plan.features {
            Features::Absent { .. } => takes_maximum,
            Features::Sparse(_) => takes_maximum || self.recipe.model == Method::Rgcn,
            Features::Dense(_) => false,
        }
    }

    fn hidden_width(&self) -> usize {
        let has_heads = matches!(self.recipe.model, Method::Gat | Method::Gatv2);
        self.recipe.hidden * if has_heads { self.recipe.heads } else { 1 }
    }

    /// Appends `count` hidden layers, each with its norm, activation and dropout.
    fn hidden_layers(&mut self, stack: Stack, count: usize) -> Stack {
        if count == 0 {
            return stack;
        }
        let (input, width) = (self.width, self.hidden_width());
        // Features are not added as they are: they may be sparse, and only happen to fit.
        let is_added = self.recipe.residual == Some(Skip::Identity) && self.depth > 0;
        // At full size, each added layer would multiply the values, and a deep stack would not train.
        self.layout.gain = is_added.then(|| (self.recipe.layers as f32).recip());
        let mut layer = self.convolution(width, self.recipe.heads);
        self.layout.gain = None;
        if self.recipe.residual == Some(Skip::Linear) {
            let name = format!("layer{}.skip", self.depth);
            let skip = Linear::new(&mut self.layout, &name, Shape::new(input, width));
            layer = Box::new(Residual::new(layer, Some(skip)));
        }
        let stack = match is_added {
            true => stack.then(Residual::new(self.finished(Stack::new(layer)), None)),
            false => self.finished(stack.then(layer)),
        };
        let Some(join) = self.recipe.jumping.filter(|_| count > 1) else {
            return self.hidden_layers(stack, count - 1);
        };
        let rest = self.hidden_layers(Stack::default(), count - 1);
        self.width += if join == Join::Concat { width } else { 0 };
        stack.then(Jump::new(rest, join))
    }

    /// Appends the norm, if any, and the activation and dropout.
    fn finished(&mut self, stack: Stack) -> Stack {
        let name = format!("layer{}.norm", self.depth);
        let stack = match self.recipe.norm {
            Some(Norm::Layer) => stack.then(LayerNorm::new(&mut self.layout, &name, self.width)),
            Some(Norm::Batch) => stack.then(BatchNorm::new(&mut self.layout, &name, self.width)),
            None => stack,
        };
        self.activated(stack)
    }

    /// One layer of the method's kind.
    fn convolution(&mut self, output: usize, heads: usize) -> Box<dyn Layer> {
        let (name, shape) = self.next(output);
        let (recipe, layout) = (self.recipe, &mut self.layout);
        let heads = Heads { count: heads, dropout: layout.dropout(recipe.attention_dropout) };
        match recipe.model {
            Method::Gcn => Box::new(Gcn::new(layout, &name, shape)),
            Method::Gat => Box::new(Gat::new(layout, &name, shape, heads)),
            Method::Gatv2 => Box::new(Gatv2::new(layout, &name, shape, heads)),
            Method::Sage => Box::new(sage(layout, &name, shape, recipe.aggregator)),
            Method::Hgcn => Box::new(hgcn(layout, &name, shape)),
            Method::Rgcn => Box::new(self.relational(&name, shape)),
            _ => Box::new(Linear::new(layout, &name, shape)),
        }
    }

    fn relational(&mut self, name: &str, shape: Shape) -> Residual {
        let relations = 2 * self.plan.relations;
        let divides = |&blocks: &usize| {
            shape.input.is_multiple_of(blocks) && shape.output.is_multiple_of(blocks)
        };
        let blocks = self.recipe.blocks.filter(divides).map(Sharing::Blocks);
        let sharing = self.recipe.bases.map(Sharing::Bases).or(blocks).unwrap_or(Sharing::None);
        match self.plan.typed.filter(|_| self.depth == 1 && self.plan.features.is_absent()) {
            Some(typed) => rgcn_table(&mut self.layout, name, shape, (typed, relations), sharing),
            None => rgcn(&mut self.layout, name, shape, relations, sharing),
        }
    }

    fn sgc(&mut self) -> Stack {
        if self.headless {
            return Stack::default();
        }
        let (name, shape) = self.next(self.classes());
        Stack::new(Gcn::new(&mut self.layout, &name, shape).power(self.recipe.hops))
    }

    fn gcnii(&mut self) -> Stack {
        let Recipe { layers, hidden: width, restart: alpha, lambda, dropout, weight_decay, .. } =
            *self.recipe;
        let start = Stack::new(self.linear(width)).activate(Activation::Relu, Noise::default());
        self.layout.weight_decay = self.recipe.inner_weight_decay.unwrap_or(weight_decay);
        let deep = Gcnii::new(
            &mut self.layout,
            "convolution",
            GcniiSettings { layers, width, alpha, lambda, dropout },
        );
        self.layout.weight_decay = weight_decay;
        let hidden = self.activated(start.then(deep));
        self.read_out(hidden)
    }

    /// The paper propagates the features and then drops some of the result. Dropping them first lets
    /// the first linear map go before the propagation, which then runs at the hidden width.
    fn grand(&mut self) -> Stack {
        let (product, bias) = self.linear(self.recipe.hidden).split_bias();
        let propagated = Stack::new(product)
            .then(DropNodes(self.layout.dropout(self.recipe.node_dropout)))
            .then(Biased(Diffusion::mean_of_powers(self.recipe.hops), bias));
        let hidden = self.finished(propagated);
        self.read_out(hidden)
    }
}
