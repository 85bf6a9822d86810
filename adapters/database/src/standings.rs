//! The read behind every call: does its grant still stand?
//!
//! Reads that wait at the same time share one query. None joins a query that has begun, so each sees
//! every revocation that was committed before its call arrived.

use std::{collections::HashMap, time::Duration};

use postern_application::Result;
use postern_domain::{
    access::User,
    id::{ConsentId, GrantId, UserId},
    oauth::{Consent, Grant, Standing},
};
use sea_orm::{ConnectionTrait, DatabaseConnection, QueryResult, Statement};
use tokio::sync::{mpsc, oneshot};

use crate::{
    column::{from_json, from_text, get},
    fault::OrFault,
};

const AT_ONCE: usize = 128;
const SELECT: &str = "SELECT g.id, g.generation, g.scope, g.revoked, g.consent_id, \
    c.user_id, c.client_id, c.endpoint, c.access, c.generation, k.name, k.disabled, u.email, u.role, u.status \
    FROM grants g JOIN consents c ON c.id = g.consent_id JOIN clients k ON k.id = c.client_id \
    JOIN users u ON u.id = c.user_id WHERE g.id IN";

type Asked = (GrantId, oneshot::Sender<Result<Option<Standing>>>);

pub(crate) struct Standings(mpsc::UnboundedSender<Asked>);

impl Standings {
    pub fn start(pool: DatabaseConnection, timeout: Duration) -> Self {
        let (sender, mut queue) = mpsc::unbounded_channel::<Asked>();
        tokio::spawn(async move {
            let mut waiting = Vec::new();
            while queue.recv_many(&mut waiting, AT_ONCE).await > 0 {
                let ids = waiting.iter().map(|(id, _)| *id).collect();
                let found = tokio::time::timeout(timeout, read(&pool, ids))
                    .await
                    .or_fault()
                    .and_then(|found| found);
                // In an outage all who wait are told at once, not a batch for each timeout.
                waiting.extend(std::iter::from_fn(|| {
                    found.is_err().then(|| queue.try_recv().ok())?
                }));
                for (id, answer) in waiting.drain(..) {
                    drop(answer.send(
                        found.as_ref().map(|found| found.get(&id).cloned()).map_err(Clone::clone),
                    ));
                }
            }
        });
        Self(sender)
    }

    pub async fn of(&self, grant: GrantId) -> Result<Option<Standing>> {
        let (answer, answered) = oneshot::channel();
        self.0.send((grant, answer)).or_fault()?;
        answered.await.or_fault()?
    }
}

pub(crate) async fn read(
    db: &impl ConnectionTrait,
    mut ids: Vec<GrantId>,
) -> Result<HashMap<GrantId, Standing>> {
    ids.sort_unstable();
    ids.dedup();
    // Padded, so that there are few statements to prepare.
    let count = ids.len().next_power_of_two();
    let marks: Vec<_> = (1..=count).map(|place| format!("${place}")).collect();
    let values = ids.iter().cycle().take(count).map(|id| id.0.into());
    let query = Statement::from_sql_and_values(
        db.get_database_backend(),
        format!("{SELECT} ({})", marks.join(",")),
        values,
    );
    db.query_all_raw(query)
        .await
        .or_fault()?
        .iter()
        .map(|row| standing(row).map(|found| (found.grant.id, found)))
        .collect()
}

fn standing(row: &QueryResult) -> Result<Standing> {
    let user = UserId(get(row, 5)?);
    Ok(Standing {
        grant: Grant {
            id: GrantId(get(row, 0)?),
            generation: get(row, 1)?,
            scope: from_json(&get::<String>(row, 2)?)?,
            revoked: get(row, 3)?,
        },
        consent: Consent {
            id: ConsentId(get(row, 4)?),
            user,
            client: get(row, 6)?,
            endpoint: from_text(get(row, 7)?)?,
            access: from_text(get(row, 8)?)?,
            generation: get(row, 9)?,
        },
        client_name: get(row, 10)?,
        client_disabled: get(row, 11)?,
        user: User {
            id: user,
            email: from_text(get(row, 12)?)?,
            role: from_text(get(row, 13)?)?,
            status: from_text(get(row, 14)?)?,
        },
    })
}
