//! RE-GCN's encoder: from a start, through the latest snapshots, to the vectors that are scored.

use gnn_kernels::{
    Add, Epilogue, Matrix, View, angle_hinge, copy, epilogue_backward, unit_rows,
    unit_rows_backward,
};
use gnn_layers::{
    Activation, Descriptions, Evolve, Evolved, Held, Init, Layout, Param, Params, Pass, Snapshot,
    Words,
};
use graph_core::Triplet;

use crate::{Knowledge, Recipe, decoder::Decoders};

const LEAKY: Epilogue = Epilogue { activation: Activation::Leaky, ..Epilogue::NONE };
const TANH: Epilogue = Epilogue { activation: Activation::Tanh, ..Epilogue::NONE };
/// How far an entity may turn from its static vector in each step, at no cost.
const DEGREES: f32 = 10.0;

/// ```text
/// (1) H = S = unit(E), or unit(leaky(words)) with a static graph;  Z = Z₀
/// (2) (H, Z) ← evolve(H, Z) for each snapshot
/// (3) T = tanh(unit(H))
/// (4) with a static graph, the loss gains  Σₖ Σᵢ max(0, cos(k · 10°) − Sᵢ · unit(Hᵢ after step k))
/// ```
pub(super) struct Network {
    start: Start,
    z_0: Param,
    evolve: Evolve,
    static_weight: f32,
    /// Where the decoders' weights start in the store.
    pub(super) decoders_start: usize,
}

#[allow(clippy::large_enum_variant, reason = "a model has one")]
enum Start {
    Table(Param),
    Words(Words, Descriptions),
}

/// One pass.
pub(super) struct Unrolled<'a> {
    /// `S` before it is made unit, and after.
    start: (Held<'a>, Matrix),
    z_0: View<'a>,
    steps: Vec<(Snapshot, Evolved)>,
    t: Matrix,
}

impl Network {
    /// `described` are the static facts: an entity, a type and a word.
    pub(super) fn new(
        recipe: &Recipe,
        sizes: &Knowledge,
        described: &[Triplet],
    ) -> (Self, Decoders, Layout) {
        let (&Recipe { hidden, layers, .. }, mut layout) = (recipe, Layout::default());
        layout.weight_decay = recipe.weight_decay;
        let start = match described.is_empty() {
            true => Start::Table(layout.weight(
                "entities",
                (sizes.entities(), hidden),
                Init::Normal(recipe.init),
            )),
            false => {
                let descriptions = Descriptions::new(
                    sizes.entities(),
                    &with_own_words(described, sizes.entities()),
                );
                Start::Words(Words::new(&mut layout, &descriptions, hidden), descriptions)
            }
        };
        let z_0 = layout.weight("relations", (sizes.directions(), hidden), Init::Glorot);
        let evolve = Evolve::new(&mut layout, layers, hidden, recipe.input_dropout);
        let network = Self {
            start,
            z_0,
            evolve,
            static_weight: recipe.static_weight,
            decoders_start: layout.flat_len(),
        };
        (network, Decoders::new(&mut layout, recipe), layout)
    }

    /// [`Pass::nodes`] numbers the entities.
    pub(super) fn forward<'a>(
        &mut self,
        pass: Pass<'a>,
        sizes: &Knowledge,
        history: Vec<Vec<Triplet>>,
    ) -> Unrolled<'a> {
        let raw = match &self.start {
            Start::Table(table) => Held::Borrowed(pass.params.view(*table)),
            Start::Words(words, descriptions) => {
                let mut heard = words.forward(pass, descriptions);
                LEAKY.apply(heard.view_mut());
                Held::Owned(heard)
            }
        };
        let [mut s, t] =
            [(); 2].map(|()| pass.buffers.matrix(sizes.entities(), raw.view().ncols()));
        unit_rows(s.view_mut(), raw.view(), Epilogue::NONE); // (1)
        let mut all =
            Unrolled { start: (raw, s), z_0: pass.params.view(self.z_0), steps: Vec::new(), t };
        for (number, facts) in history.into_iter().enumerate() {
            let edges = facts.iter().flat_map(|&fact| sizes.queries(fact));
            let edges =
                edges.map(|(it, tail)| Triplet { head: it.entity, relation: it.relation, tail });
            let (snapshot, [h, z]) =
                (Snapshot::new(&edges.collect::<Vec<_>>(), sizes.directions()), all.states());
            let evolved =
                self.evolve.forward(pass.repeated(number), &snapshot, [h, z, all.z_0.view()]); // (2)
            all.steps.push((snapshot, evolved));
        }
        let h = all.steps.last().map_or(all.start.1.view(), |(_, last)| last.entities.view());
        unit_rows(all.t.view_mut(), h, TANH); // (3)
        all
    }

    /// Adds to `grads`, given `∂T` and `∂Z`, and returns the loss of (4).
    pub(super) fn backward(
        &mut self,
        pass: Pass,
        mut all: Unrolled,
        [mut d_h, mut d_z]: [Matrix; 2],
        grads: &mut Params,
    ) -> f32 {
        epilogue_backward(d_h.view_mut(), all.t.view(), TANH);
        unit_rows_backward(d_h.view_mut(), all.states()[0]);
        let mut d_s = matches!(self.start, Start::Words(..))
            .then(|| pass.buffers.zeros(d_h.nrows(), d_h.ncols()));
        let (mut loss, none) = (0.0, Epilogue::NONE);
        while let Some((snapshot, evolved)) = all.steps.pop() {
            let number = all.steps.len();
            if let Some(d_s) = &mut d_s {
                let cosine = (DEGREES * (number + 1) as f32).min(90.0).to_radians().cos();
                let compared = [all.start.1.view(), evolved.entities.view()];
                loss += angle_hinge(
                    [d_s.view_mut(), d_h.view_mut()],
                    compared,
                    cosine,
                    self.static_weight,
                ); // (4)
            }
            let d_z_0;
            [d_h, d_z, d_z_0] = self.evolve.backward(
                pass.repeated(number),
                (&snapshot, all.states()),
                evolved,
                [d_h, d_z],
                grads,
            );
            copy(grads.view_mut(self.z_0), Add, d_z_0.view(), none);
        }
        copy(grads.view_mut(self.z_0), Add, d_z.view(), none);
        d_s.into_iter().for_each(|d_s| copy(d_h.view_mut(), Add, d_s.view(), none));
        unit_rows_backward(d_h.view_mut(), all.start.0.view());
        match &self.start {
            Start::Table(table) => copy(grads.view_mut(*table), Add, d_h.view(), none),
            Start::Words(words, descriptions) => {
                epilogue_backward(d_h.view_mut(), all.start.0.view(), LEAKY);
                words.backward(pass, descriptions, d_h.view(), grads);
            }
        }
        loss
    }
}

impl Unrolled<'_> {
    /// `H` and `Z` after the steps so far.
    fn states(&self) -> [View<'_>; 2] {
        match self.steps.last() {
            Some((_, last)) => [last.entities.view(), last.relations.view()],
            None => [self.start.1.view(), self.z_0.view()],
        }
    }

    /// `T` and `Z`.
    pub(super) fn vectors(&self) -> [View<'_>; 2] {
        [self.t.view(), self.states()[1]]
    }
}

/// An entity that nothing describes is its own word, under a type for all such.
fn with_own_words(described: &[Triplet], entities: usize) -> Vec<Triplet> {
    let mut is_bare = vec![true; entities];
    described.iter().for_each(|fact| is_bare[fact.head as usize] = false);
    let next = |id: fn(&Triplet) -> u32| described.iter().map(id).max().map_or(0, |last| last + 1);
    let (relation, bare) =
        (next(|it| it.relation), (0..entities as u32).filter(|&it| is_bare[it as usize]));
    let own = bare.zip(next(|it| it.tail)..).map(|(head, tail)| Triplet { head, relation, tail });
    described.iter().copied().chain(own).collect()
}
