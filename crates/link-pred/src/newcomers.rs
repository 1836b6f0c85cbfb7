//! Answering about entities and graphs that a model was not trained on.

use std::sync::Arc;

use gnn_kernels::{Buffers, adagrad};
use graph_core::Triplet;
use ndarray::{Array2, Axis, s};

use crate::{
    Blend, Embeddings, Family, Frequency, Knowledge, Learned, LinkError, Predictor, Recipe,
    batches::Batches, negatives::Negatives, scoring::Scoring,
};

/// The new facts in a step, and the old ones.
const BATCH: usize = 256;
const LEAST_STEPS: u64 = 100;
const EPOCHS: u64 = 20;
/// The learning rate, in units of the vectors' own size.
const RATE: f32 = 0.5;

impl Predictor {
    /// Whether it can take entities that it was not trained on. RE-GCN and KGTransformer cannot.
    pub fn takes_newcomers(&self) -> bool {
        !matches!(self.learned(), Learned::Forecast(_) | Learned::Context(_))
    }

    /// The same, knowing `more` facts under its relations, about so many `entities` in all.
    ///
    /// RED-GNN just reads them. A model of vectors fits one for each new entity, and keeps the rest.
    ///
    /// # Panics
    /// If there are new entities and it [takes](Predictor::takes_newcomers) none.
    pub fn grown(&self, entities: usize, more: &[Triplet]) -> Self {
        let knowledge =
            self.knowledge().resized(entities, [self.knowledge().facts(), more].concat());
        let extended = |vectors: &Arc<Embeddings>| match entities > self.knowledge().entities() {
            true => Arc::new(extended(vectors, self.knowledge(), &knowledge)),
            false => vectors.clone(),
        };
        let learned = match self.learned() {
            Learned::Vectors(vectors) => Learned::Vectors(extended(vectors)),
            Learned::Blend(blend) => {
                Learned::Blend(Blend { vectors: extended(&blend.vectors), ..blend.clone() })
            }
            other => other.clone(),
        };
        self.replaced(learned, knowledge)
    }

    /// Its RED-GNN on a graph of its own, under the same relations.
    pub fn moved(&self, entities: usize, facts: Vec<Triplet>) -> Result<Self, LinkError> {
        let (paths, knowledge) = (
            self.learned().reasoner().ok_or(LinkError::OtherGraph)?,
            self.knowledge().resized(entities, facts),
        );
        let learned = Learned::Paths(paths.clone());
        match self.learned() {
            _ if knowledge.facts().is_empty() => Err(LinkError::NoFacts),
            // What was calibrated was the blend.
            Learned::Blend(_) => {
                Ok(Self::new(learned, knowledge, Some(1.0), Vec::new()).expect("no shapes to fit"))
            }
            _ => Ok(self.replaced(learned, knowledge)),
        }
    }
}

/// `vectors` with a row for each entity that `all` adds to `old`, by the loss of all the facts. The
/// old ones count too: without them a newcomer would become a likely answer to everything.
fn extended(vectors: &Embeddings, old: &Knowledge, all: &Knowledge) -> Embeddings {
    let (first, mut entities) = (old.entities(), starting_rows(vectors, old, all));
    let (new, rest) =
        all.facts().iter().partition(|fact| fact.head.max(fact.tail) as usize >= first);
    let parts: [Knowledge; 2] = [rest, new].map(|facts| all.with(facts));
    let recipe = Recipe {
        model: Family::Distmult,
        batch_size: BATCH,
        share: 1.0,
        ..vectors.recipe().clone()
    };
    let mut batches = parts.each_ref().map(|facts| Batches::new(facts, &recipe, 0));
    let mut scoring =
        Scoring::new(&recipe, vectors.decoders(), Negatives::favouring(first, all, &recipe, 0), 0);

    let (buffers, size) =
        (Buffers::default(), vectors.entities().pow2().mean().unwrap_or(0.0).sqrt());
    let (decoder, own) = (vectors.pass(&buffers).params, first * entities.ncols()..);
    let (mut unused, mut d_entities) = (decoder.zeros_like(), Array2::zeros(entities.dim()));
    let (mut squares, steps) = (
        vec![0.0; entities.len() - own.start],
        LEAST_STEPS.max(EPOCHS * batches[1].steps_per_epoch()),
    );
    let [of_old, of_new] = parts.each_ref().map(|part| part.facts().len() as f32);
    for step in (1..=steps).take_while(|_| of_new > 0.0) {
        for (batches, weight) in batches.iter_mut().zip([of_old / of_new, 1.0]) {
            let vectors = [entities.view(), vectors.relations().view()];
            let pulls = scoring.run(
                (decoder, step),
                (vectors, None),
                (&batches.at(step).0, None),
                &mut unused,
            );
            pulls.add_to_entities(d_entities.view_mut());
            d_entities.slice_mut(s![first.., ..]).mapv_inplace(|it| weight * it);
        }
        let [values, grads] = [&mut entities, &mut d_entities]
            .map(|it| &mut it.as_slice_mut().expect("row-major")[own.clone()]);
        let left = 1.0 - (step - 1) as f32 / steps as f32;
        adagrad([values, grads, &mut squares], None, RATE * size * left, 0.0);
    }
    Embeddings::new(vectors.recipe(), entities, vectors.relations().clone(), vectors.decoder())
        .expect("its own shapes")
}

/// A newcomer starts at the mean of the entities that have played its parts.
fn starting_rows(vectors: &Embeddings, old: &Knowledge, all: &Knowledge) -> Array2<f32> {
    let (known, frequency) = (vectors.entities(), Frequency::new(old));
    let mut rows = Array2::zeros((all.entities(), known.ncols()));
    rows.slice_mut(s![..old.entities(), ..]).assign(known);
    let (mut means, mut counts) = (vec![None; old.directions()], vec![0.0; all.entities()]);
    let parts = all.facts().iter().flat_map(|&fact| all.queries(fact));
    for (query, entity) in parts.filter(|&(_, entity)| entity as usize >= old.entities()) {
        let mean = means[query.relation as usize].get_or_insert_with(|| {
            let alike =
                Vec::from_iter(frequency.answers(query.relation).iter().map(|&it| it as usize));
            known.select(Axis(0), &alike).mean_axis(Axis(0))
        });
        if let Some(mean) = mean {
            counts[entity as usize] += 1.0;
            let mut row = rows.row_mut(entity as usize);
            row.zip_mut_with(mean, |own, new| *own += (new - *own) / counts[entity as usize]);
        }
    }
    rows
}
