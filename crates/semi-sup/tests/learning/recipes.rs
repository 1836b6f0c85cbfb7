use semi_sup::{Method, Recipe};

#[test]
fn every_default_recipe_survives_being_written_and_read() {
    for recipe in Method::ALL.map(Recipe::of) {
        assert_eq!(recipe.to_string().parse(), Ok(recipe));
    }
}

#[test]
fn mistakes_are_named() {
    let refusal = |text: &str| text.parse::<Recipe>().unwrap_err().to_string();
    assert_eq!(
        refusal("hidden = 3"),
        "the recipe names no model; add a line such as model = \"gcn\""
    );
    assert_eq!(
        refusal("model = 'gcn'\ndropout = 1"),
        "dropout is 1; it must be at least 0 and below 1"
    );
    assert_eq!(
        refusal("model = 'rgcn'\nblocks = 3"),
        "blocks is 3; it must be a divisor of hidden, 16"
    );
    assert!(
        refusal("model = 'gnn'")
            .starts_with("there is no model called \"gnn\"; choose from auto, majority, mlp,")
    );
    assert!(
        refusal("model = 'gcn'\nhiden = 3").starts_with("unknown field `hiden`, expected one of")
    );
}
