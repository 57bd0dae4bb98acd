use super::*;

fn command(graph: &mut Graph, name: &str) -> NodeId {
    graph.add(Node::Command(name.into()))
}

/// The grades of the faults, once all of them are known.
fn grades(graph: &Graph, faults: &[Fault]) -> Vec<(Severity, Option<Caveat>)> {
    let paths = Paths::new(graph, faults);
    faults.iter().map(|fault| grade(&paths, fault)).map(|g| (g.severity, g.caveat)).collect()
}

/// The grade of a fault at the end of these steps from a root.
fn behind(purpose: Purpose, kind: ImageKind, steps: &[Step]) -> (Severity, Option<Caveat>) {
    let mut graph = Graph { kind, ..Graph::default() };
    let mut node = command(&mut graph, "root");
    graph.root(node, purpose);
    for step in steps {
        node = graph.add_below(node, Node::GpuCode, step.clone());
    }
    grades(&graph, &[Fault::at(node)]).remove(0)
}

#[test]
fn an_error_takes_a_sure_path_from_what_the_image_is_for() {
    let from_entry = |steps: &[Step]| behind(Purpose::Entry, ImageKind::Application, steps);
    assert_eq!(from_entry(&[Step::SURE, Step::row(When::Always)]), (Severity::Error, None));
    let guess = Step::guess(When::Always, Heuristic::FilesAreUnchanged);
    assert_eq!(from_entry(&[Step::SURE, guess]), (Severity::Warning, Some(Caveat::Step(2))));
    let steps = [Step::read(When::OnUse), Step::read(When::Guarded), Step::read(When::Guarded)];
    assert_eq!(from_entry(&steps), (Severity::Note, Some(Caveat::Step(2))));
}

#[test]
fn what_the_author_chose_only_has_to_work_in_a_toolbox() {
    assert_eq!(behind(Purpose::Chosen, ImageKind::Toolbox, &[]), (Severity::Error, None));
    assert_eq!(
        behind(Purpose::Chosen, ImageKind::Application, &[]),
        (Severity::Warning, Some(Caveat::Root(Purpose::Chosen)))
    );
}

#[test]
fn the_surest_path_wins_over_the_shortest_and_cycles_end() {
    let mut graph = Graph::default();
    let [entry, between, end] = ["entry", "between", "end"].map(|name| command(&mut graph, name));
    graph.root(entry, Purpose::Entry);
    graph.root(end, Purpose::Chosen);
    graph.link(entry, end, Step::read(When::OnUse));
    graph.link(entry, between, Step::SURE);
    graph.link(between, end, Step::SURE);
    graph.link(end, entry, Step::SURE);
    let grade = grade(&Paths::new(&graph, []), &Fault::at(end));
    assert_eq!(
        (grade.severity, grade.purpose, grade.path.len()),
        (Severity::Error, Purpose::Entry, 3)
    );
}

#[test]
fn a_choice_only_fails_if_all_of_its_choices_do() {
    let severities = |pick, failing: &[usize]| -> Vec<Severity> {
        let mut graph = Graph::default();
        let choices = ["one", "other"].map(|name| command(&mut graph, name));
        let ends = choices.map(|choice| graph.add_below(choice, Node::GpuCode, Step::SURE));
        let any = graph.any_of(pick, &choices);
        graph.root(any, Purpose::Entry);
        let faults: Vec<_> = failing.iter().map(|&choice| Fault::at(ends[choice])).collect();
        grades(&graph, &faults).into_iter().map(|(severity, _)| severity).collect()
    };
    assert_eq!(severities(Pick::Unknown, &[0]), [Severity::Warning]);
    assert_eq!(severities(Pick::Unknown, &[0, 1]), [Severity::Error, Severity::Error]);
    assert_eq!(severities(Pick::Working, &[1]), [Severity::Note]);
    assert_eq!(severities(Pick::Working, &[0, 1]), [Severity::Note, Severity::Error]);
}

#[test]
fn gpu_code_that_may_be_loaded_is_a_warning_on_a_named_target() {
    let on_target = |purpose| {
        let mut graph = Graph::default();
        let node = command(&mut graph, "solver");
        graph.root(node, purpose);
        grades(&graph, &[Fault::at(node).harm(Harm::FailsOnTarget)])[0].0
    };
    assert_eq!(on_target(Purpose::Incidental), Severity::Warning);
    assert_eq!(on_target(Purpose::Unused), Severity::Note);
}
