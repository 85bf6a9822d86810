//! What either engine does with a run. The steps' commands are played by [`Steps`].

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use async_trait::async_trait;
use postern_application::{
    ports::{Clock, Job, RunEngine, RunStore, StepRunner, Task},
    runs::Worker,
};
use postern_domain::{
    Timestamp,
    access::{Actor, Person},
    id::RunId,
    runs::{Choice, Event, Paging, Report, Run, RunFilter, RunTarget, Status},
};
use serde_json::{Value, json};

use crate::{
    sample,
    world::{ADA, World},
};

/// Runs the real [`Worker`] under an engine until the future is dropped.
pub type Drive = Box<dyn Fn(Arc<Worker>) -> futures::future::LocalBoxFuture<'static, ()>>;
pub type Engine = (Arc<dyn RunEngine>, Drive);

/// Counts the commands that began and those under way. One whose script is `hang` goes on until
/// it is stopped.
#[derive(Default)]
struct Steps {
    began: AtomicU64,
    under_way: Arc<()>,
}

#[async_trait]
impl StepRunner for Steps {
    async fn perform(&self, job: Job) -> Report {
        let _under_way = self.under_way.clone();
        self.began.fetch_add(1, Ordering::SeqCst);
        if matches!(job.task, Task::Command(command) if command.words[3].expose() == "hang") {
            job.live.stopped().await;
        }
        Report::default()
    }
}

struct Scene {
    world: World,
    steps: Arc<Steps>,
    clock: Arc<Running>,
    person: Person,
    run: RunId,
}

impl Scene {
    /// Launches a run of these steps. With no `engine`, none is told of it.
    async fn launch(engine: Option<Arc<dyn RunEngine>>, plan: Value) -> Self {
        let steps = Arc::<Steps>::default();
        let clock = Arc::new(Running(Instant::now()));
        let world = World::with(|ports| {
            ports.runner = steps.clone();
            ports.clock = clock.clone();
            ports.engine = engine.unwrap_or(ports.engine.clone());
        })
        .await;
        let mut catalog = sample::run_catalog();
        catalog["template"][0]["steps"] = plan;
        world.apply(catalog).await;
        let person = world.person(ADA).await;
        let repository = world.cases.catalog.get().await.unwrap().repositories[0].id();
        call(
            &world,
            &person,
            "submit_work_request",
            json!({"repoId": repository, "externalTicketId": "T-1", "description": "x"}),
        )
        .await;
        let run = RunStore::list(&*world.store, &RunFilter::default(), Paging::default())
            .await
            .unwrap()
            .runs[0]
            .id;
        Self { world, steps, clock, person, run }
    }

    async fn until(&self, what: &str, holds: impl Fn(&Run) -> bool) -> Run {
        for _ in 0..3000 {
            let run =
                RunStore::run(&*self.world.store, RunTarget::Run(self.run)).await.unwrap().unwrap();
            if holds(&run) {
                return run;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        panic!("gave up waiting until {what}");
    }

    async fn driven(&self, drive: &Drive, script: impl Future<Output = ()>) {
        tokio::select! {
            () = drive(self.world.cases.worker.clone()) => panic!("the engine stopped"),
            () = script => {}
        }
    }
}

async fn call(world: &World, person: &Person, tool: &str, arguments: Value) {
    world.run_tool(&Actor::Person(person.clone()), tool, arguments, None).await.unwrap();
}

/// Time passes as it does for the engine.
struct Running(Instant);

#[async_trait]
impl Clock for Running {
    fn now(&self) -> Timestamp {
        sample::at(0) + self.0.elapsed()
    }

    async fn sleep(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }
}

pub async fn steps_run_once_around_a_persons_answer((engine, drive): Engine) {
    let plan = json!([{"id": "a", "shell": "true"}, {"id": "ask", "human": "Go?"}, {"id": "b", "shell": "true"}]);
    let scene = Scene::launch(Some(engine), plan).await;
    scene
        .driven(&drive, async {
            let (step, _) =
                scene.until("it asks", |run| run.waiting().is_some()).await.waiting().unwrap();
            assert_eq!(scene.steps.began.load(Ordering::SeqCst), 1);
            scene
                .world
                .cases
                .write_runs
                .answer(&scene.person, scene.run, step, Choice::Approve, "")
                .await
                .unwrap();
            scene.until("it succeeds", |run| run.head.status == Status::Success).await;
            assert_eq!(scene.steps.began.load(Ordering::SeqCst), 2);
        })
        .await;
}

pub async fn an_unanswered_question_times_out((engine, drive): Engine) {
    let scene =
        Scene::launch(Some(engine), json!([{"id": "ask", "human": "Go?", "timeout_seconds": 2}]))
            .await;
    scene
        .driven(&drive, async {
            scene.until("it times out", |run| run.head.status == Status::TimedOut).await;
        })
        .await;
}

pub async fn cancelling_reaches_the_running_step((engine, drive): Engine) {
    let scene = Scene::launch(
        Some(engine),
        json!([{"id": "a", "shell": "hang"}, {"id": "b", "shell": "true"}]),
    )
    .await;
    let under_way = || Arc::strong_count(&scene.steps.under_way) - 1;
    scene
        .driven(&drive, async {
            scene.until("the step runs", |_| under_way() == 1).await;
            call(&scene.world, &scene.person, "cancel_run", json!({"runId": scene.run})).await;
            let run = scene.until("the step stops", |_| under_way() == 0).await;
            assert_eq!(
                (run.head.status, scene.steps.began.load(Ordering::SeqCst)),
                (Status::Cancelled, 1)
            );
        })
        .await;
}

pub async fn a_run_that_a_dead_worker_claimed_is_found_and_resumed((_, drive): Engine) {
    let scene = Scene::launch(None, json!([{"id": "a", "shell": "true"}])).await;
    let now = scene.clock.now();
    RunStore::transition(&*scene.world.store, scene.run, &Event::Visit, now)
        .await
        .unwrap()
        .unwrap();
    scene
        .driven(&drive, async {
            let run = scene.until("it succeeds", |run| run.head.status == Status::Success).await;
            assert_eq!(
                (run.progress.steps[0].attempt, scene.steps.began.load(Ordering::SeqCst)),
                (2, 1)
            );
        })
        .await;
}
