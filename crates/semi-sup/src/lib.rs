//! Node classification from few labels: models, training and comparison.
