//! Continuing a sample while its first list goes on: each interleaving of up to three preemptions.

use std::{sync::LazyLock, time::Duration};

use crate::{
    Catalog, CommandList, Error, Pass, Results, SampleDesc, Value,
    testing::{Commands, Simulator, Work},
};

static CATALOG: LazyLock<Catalog> =
    LazyLock::new(|| Simulator::new().unwrap().context().catalog().clone());

fn spawn<T: Send + 'static>(f: impl FnOnce() -> T + Send + 'static) -> loom::thread::JoinHandle<T> {
    loom::thread::Builder::new().stack_size(1 << 18).spawn(f).unwrap()
}

/// Races `first`, on a list where sample 2 is open in sample 1, against continuing sample 2.
fn race(
    first: fn(&mut CommandList<Simulator>),
    check: fn(Result<(), Error>, Result<Results, Error>),
) {
    let second = |pass: Pass<Simulator>| {
        let commands = Commands::new();
        let mut list = pass.begin_list(commands.clone()).unwrap();
        let continued = list.continue_sample(2);
        commands.work(Work::lasting(1).count("IAVertices", 30));
        while list.open_sample().is_some() {
            list.end_sample().unwrap();
        }
        (list.end().unwrap(), continued)
    };
    let scenario = move || {
        let context = Simulator::with_catalog(CATALOG.clone()).context();
        let mut session = context.session(["IAVertices"]).begin().unwrap();
        let pass = session.pass(0).unwrap();
        let commands = Commands::new();
        let mut list = pass.begin_list(commands.clone()).unwrap();
        list.begin_sample(SampleDesc::region(1, "outer")).unwrap();
        list.begin_sample(SampleDesc::region(2, "inner")).unwrap();
        commands.work(Work::lasting(1).count("IAVertices", 4));
        let other = spawn({
            let pass = pass.clone();
            move || second(pass)
        });
        first(&mut list);
        let ended = list.end().unwrap();
        let (other, continued) = other.join().unwrap();
        pass.submission([ended, other]).unwrap().run();
        check(continued, session.end().and_then(|session| session.wait(Duration::ZERO)));
    };
    LazyLock::force(&CATALOG);
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(move || spawn(scenario).join().unwrap());
}

fn vertices(results: &Results, id: u32) -> Option<Value> {
    results.sample(id)?.value("IAVertices")
}

#[test]
fn a_sample_continues_while_its_first_list_ends() {
    race(
        |_| (),
        |continued, results| {
            continued.unwrap();
            let results = results.unwrap();
            assert_eq!([1, 2].map(|id| vertices(&results, id)), [34, 34].map(Value::U64).map(Some));
        },
    );
}

#[test]
fn a_sample_that_ends_meanwhile_continues_under_its_own_parent_or_not_at_all() {
    race(
        |list| {
            list.end_sample().unwrap();
            list.next_sample(SampleDesc::region(3, "takes the parent's slot")).unwrap();
            list.end_sample().unwrap();
        },
        |continued, results| {
            let results = results.unwrap();
            assert!(matches!(continued, Ok(()) | Err(Error::SampleNotOpen { id: 2 })));
            let total = if continued.is_ok() { 34 } else { 4 };
            let expected = [total, total, 0].map(Value::U64).map(Some);
            assert_eq!([1, 2, 3].map(|id| vertices(&results, id)), expected);
        },
    );
}
