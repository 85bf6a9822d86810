use proptest::prelude::*;

use super::*;
use crate::{
    runs::{
        Change, Choice, DiffStat, HumanAnswer, Usage,
        testing::{run, run_of},
    },
    testing::{at, id, seeded},
};

/// Plays a script on a run. Each letter is an event, but `.` waits for just under a lease and `~`
/// for a month.
fn play(mut run: Run, script: &str, mut after_each_event: impl FnMut(&Run)) -> Run {
    let mut now = 0;
    for letter in script.chars() {
        match letter {
            '.' => now += 14,
            '~' => now += 30 * 86_400,
            _ => {
                let event = event(letter, &run);
                run = run.clone().apply(&event, at(now)).unwrap_or(run);
                after_each_event(&run);
            }
        }
    }
    run
}

fn event(letter: char, run: &Run) -> Event {
    let claim = run.claim().unwrap_or(Claim { step: 0, attempt: 1 });
    let old_claim = Claim { attempt: claim.attempt - 1, ..claim };
    let step = run.waiting().map_or(id(0), |(step_id, _)| step_id);
    let answer = |by: &str, choice| {
        Event::Answer(HumanAnswer { step, by: by.parse().unwrap(), choice, reason: "Why.".into() })
    };
    let finish = |report| Event::Finish(claim, Box::new(report));
    let failed =
        |kind: FailureKind| Report { failure: Some(kind.because("")), ..Report::default() };
    let edited = |patch: &str, objection| {
        let stat = DiffStat { files_changed: patch.len() as u64, ..DiffStat::default() };
        let change = Change { patch: patch.into(), stat, objection, ..Change::default() };
        finish(Report { change: Some(change), ..Report::default() })
    };
    match letter {
        'v' => Event::Visit,
        'r' => Event::Renew { claim, log: None },
        'f' => finish(Report::default()),
        'o' => Event::Finish(old_claim, Box::default()),
        'x' => finish(Report { log: "1 failing".into(), ..failed(FailureKind::CommandFailed) }),
        'm' => finish(failed(FailureKind::MemoryLimit)),
        'u' => finish(Report { may_pass: true, ..failed(FailureKind::DeliveryFailed) }),
        // A delivery edits nothing.
        '0' | '1' | '2' | 'p' if run.current().is_some_and(|(_, step)| step.delivers()) => {
            Event::Visit
        }
        '0' => edited("", None),
        '1' | '2' => edited(&letter.to_string(), None),
        'p' => edited("p", Some(FailureKind::ProtectedPath.because(""))),
        'a' => answer("a@example.test", Choice::Approve),
        'b' => answer("b@example.test", Choice::Approve),
        'n' => answer("b@example.test", Choice::Reject),
        's' => answer("b@example.test", Choice::RequestChanges),
        'w' => Event::Withdraw("a@example.test".parse().unwrap()),
        'c' => Event::Cancel { by: None },
        't' => Event::Retry,
        _ => panic!("no event has the letter {letter}"),
    }
}

struct Case {
    why: &'static str,
    script: &'static str,
    status: Status,
    steps: [Status; 3],
    /// How often the first step was begun.
    attempts: u32,
}

/// The steps are a shell step, a human step for two people, and a delivery.
const CASES: &[Case] = &[
    Case {
        why: "the whole way",
        script: "vfabvf",
        status: Success,
        steps: [Success; 3],
        attempts: 1,
    },
    Case {
        why: "one person counts once",
        script: "vfaa",
        status: Running,
        steps: [Success, Running, Pending],
        attempts: 1,
    },
    Case {
        why: "a leaver no longer counts",
        script: "vfawb",
        status: Running,
        steps: [Success, Running, Pending],
        attempts: 1,
    },
    Case {
        why: "no answer before the question",
        script: "abvf",
        status: Running,
        steps: [Success, Running, Pending],
        attempts: 1,
    },
    Case {
        why: "a rejection",
        script: "vfan",
        status: Failed,
        steps: [Success, Failed, Skipped],
        attempts: 1,
    },
    Case {
        why: "a late answer",
        script: "vf~abv",
        status: TimedOut,
        steps: [Success, TimedOut, Skipped],
        attempts: 1,
    },
    Case {
        why: "a failure",
        script: "vx",
        status: Failed,
        steps: [Failed, Skipped, Skipped],
        attempts: 1,
    },
    Case {
        why: "a renewed claim holds",
        script: "v.vr.v",
        status: Running,
        steps: [Running, Pending, Pending],
        attempts: 1,
    },
    Case {
        why: "a lapsed claim cannot finish",
        script: "v..vo",
        status: Running,
        steps: [Running, Pending, Pending],
        attempts: 2,
    },
    Case {
        why: "three crashes",
        script: "v..v..v..v",
        status: Failed,
        steps: [Failed, Skipped, Skipped],
        attempts: 3,
    },
    Case {
        why: "a cancelled step cannot finish",
        script: "vcf",
        status: Cancelled,
        steps: [Cancelled, Skipped, Skipped],
        attempts: 1,
    },
];

#[test]
fn a_run_moves_as_its_events_say() {
    for case in CASES {
        let run = play(run(), case.script, |_| {});
        let steps: Vec<_> = run.progress.steps.iter().map(|step| step.status).collect();
        assert_eq!(run.head.status, case.status, "{}", case.why);
        assert_eq!(steps, case.steps, "{}", case.why);
        assert_eq!(run.progress.steps[0].attempt, case.attempts, "{}", case.why);
    }
}

/// Each step's status by its first letter, where `-` is skipped.
fn letters(run: &Run) -> String {
    let letter = |step: &RunStep| match step.status {
        Skipped => '-',
        status => format!("{status:?}").remove(0),
    };
    run.progress.steps.iter().map(letter).collect()
}

#[test]
fn work_is_reviewed_sent_back_and_retried() {
    for (why, steps, script, expected) in [
        ("an approved change is delivered", "AHSD", "v1avfvf", "SSSS"),
        ("a later edit asks again", "AHSD", "v1av2", "SRSP"),
        ("and then only the delivery is left", "AHSD", "v1av2avf", "SSSS"),
        ("the same change again does not", "AHSD", "v1av1", "SSSP"),
        ("all who approved the old change are asked", "AHHSD", "v1aav2a", "SSRSP"),
        ("but not who approved the start", "HAHSD", "av1av2a", "SSSSP"),
        ("leave to start is no approval of the change", "HAD", "av1", "RSP"),
        ("and can request changes too", "HAD", "av1sv2", "RSP"),
        ("also after a retry", "HAD", "av1~vts", "SPP"),
        ("an empty change asks nobody", "AHD", "v0", "S-P"),
        ("unless a command is still to come", "AHSD", "v0", "SRPP"),
        ("a protected path asks nobody", "AHD", "vp", "SF-"),
        ("and is not retried", "AHD", "vpt", "SF-"),
        ("changes are requested", "ASHD", "v1vfs", "PPPP"),
        ("three times at most", "AHD", "v1sv1sv1sv1s", "SRP"),
        ("not without an agent", "SHD", "v1s", "SRP"),
        ("nor after the delivery", "ADH", "v1vfs", "SSR"),
        ("a failed test goes back", "ATD", "v1vx", "PPP"),
        ("once", "ATD", "v1vxv2vx", "SF-"),
        ("but not for its sandbox", "ATD", "v1vm", "SF-"),
        ("a retry keeps what was done", "ASD", "v1vxt", "SPP"),
        ("and has its own attempts", "AD", "v..v..v..vtv..v..v", "RP"),
        ("a late answer can be asked for again", "AHD", "v1~vta", "SSP"),
        ("a rejection stands", "AHD", "v1nt", "SF-"),
        ("and so does a cancellation", "AD", "vct", "C-"),
        ("a delivery waits for its remote", "AD", "v1vuv", "SP"),
        ("and tries again", "AD", "v1vu.vu.vu.vu..vf", "SS"),
        ("five times in all", "AD", "v1vu.vu.vu.vu..vu", "SF"),
        ("no other step does", "AD", "vu", "F-"),
    ] {
        assert_eq!(letters(&play(run_of(steps), script, |_| {})), expected, "{why}");
    }
}

#[test]
fn the_agent_is_told_why_until_it_has_done_the_work() {
    for (steps, script, ending) in [
        ("AHD", "v1s", "changes to it:\n\nWhy."),
        ("ATD", "v1vx", "Its output ends:\n\n1 failing"),
        ("AHD", "v1sv2", "Fix it."),
    ] {
        let prompt = play(run_of(steps), script, |_| {}).agent_prompt(None);
        assert!(prompt.ends_with(ending), "{prompt}");
    }
}

#[test]
fn an_answer_to_an_earlier_round_is_stale() {
    let first_round = play(run_of("AHD"), "v1", |_| {});
    let approval = event('a', &first_round);
    let second_round = play(first_round, "sv2", |_| {});
    assert_eq!(second_round.apply(&approval, at(0)), Err(Refusal::Stale));
}

#[test]
fn a_cancelled_step_reports_its_cost_once() {
    let usage = Usage { cost_micros: 7, ..Usage::default() };
    let report = Box::new(Report { usage, ..Report::default() });
    let finish = Event::Finish(Claim { step: 0, attempt: 1 }, report);
    let run = play(run(), "vc", |_| {}).apply(&finish, at(1)).unwrap();
    assert_eq!((run.head.status, run.head.cost_micros), (Cancelled, 7));
    assert_eq!(run.apply(&finish, at(2)), Err(Refusal::NotRunning));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_run_is_never_stuck_never_revived_and_never_delivered_unapproved(
        script in "[vvvrfffoxaabbnwc.~]{0,30}",
    ) {
        let mut ended: Option<Run> = None;
        play(run(), &script, |run| {
            assert_eq!(run.head.status == Running, run.due_at.is_some());
            let delivery_began = run.progress.steps[2].attempt > 0;
            let approved = run.progress.steps[1].approvers.len() == 2;
            assert!(!delivery_began || approved);
            if run.head.status != Running || ended.is_some() {
                let ended = ended.get_or_insert(run.clone());
                assert_eq!((&ended.head, letters(ended)), (&run.head, letters(run)));
            }
        });
    }

    #[test]
    fn what_is_delivered_is_what_was_last_approved(
        steps in "[ASTH]{0,3}H[AST]{0,2}D",
        script in r"(v[012fxup]|[aaasnt]|\.\.){0,40}",
    ) {
        let mut approved = None;
        let mut answers = 0;
        play(run_of(&steps), &script, |run| {
            assert_eq!(run.head.status == Running, run.due_at.is_some());
            let change = run.progress.change.as_ref().map(|change| change.digest.clone());
            if run.progress.answers.len() > answers {
                answers += 1;
                approved = change.clone().filter(|_| run.progress.answers[answers - 1].choice == Choice::Approve);
            }
            let delivers = run.claim().is_some_and(|claim| claim.step + 1 == steps.len());
            if delivers && run.progress.diff_stat.is_some_and(|stat| stat.files_changed > 0) {
                assert_eq!(change, approved);
            }
        });
    }
}
