//! One suite for each store. A case gets an empty store of its own.

pub mod accounts;
pub mod api_tokens;
pub mod audit;
pub mod config;
pub mod embeddings;
pub mod engine;
pub mod grants;
pub mod integrations;
pub mod limiter;
pub mod offboarding;
pub mod passwords;
pub mod portal;
pub mod rules;
pub mod runs;
pub mod scim;
pub mod services;
pub mod stash;
pub mod upkeep;

use std::sync::Arc;

use postern_application::ports::{
    AccountStore, ApiTokenStore, ApprovalStore, AuditLog, ConfigStore, ConnectionStore,
    EmbeddingStore, GrantStore, KeyedCallStore, OffboardingStore, PinStore, QuotaStore, RunStore,
    ScimStore, ServiceStore, StashStore, UpkeepStore, WebhookStore,
};

#[derive(Clone)]
pub struct Stores {
    pub accounts: Arc<dyn AccountStore>,
    pub offboardings: Arc<dyn OffboardingStore>,
    pub api_tokens: Arc<dyn ApiTokenStore>,
    pub scim: Arc<dyn ScimStore>,
    pub services: Arc<dyn ServiceStore>,
    pub grants: Arc<dyn GrantStore>,
    pub config: Arc<dyn ConfigStore>,
    pub runs: Arc<dyn RunStore>,
    pub audit_log: Arc<dyn AuditLog>,
    pub webhooks: Arc<dyn WebhookStore>,
    pub approvals: Arc<dyn ApprovalStore>,
    pub quotas: Arc<dyn QuotaStore>,
    pub connections: Arc<dyn ConnectionStore>,
    pub keyed_calls: Arc<dyn KeyedCallStore>,
    pub pins: Arc<dyn PinStore>,
    pub stash: Arc<dyn StashStore>,
    pub embeddings: Arc<dyn EmbeddingStore>,
    pub upkeep: Arc<dyn UpkeepStore>,
}

impl Stores {
    pub fn of<S>(store: Arc<S>) -> Self
    where
        S: AccountStore + GrantStore + ConfigStore + RunStore + AuditLog + 'static,
        S: ConnectionStore + KeyedCallStore + PinStore + UpkeepStore,
        S: OffboardingStore + ServiceStore + ScimStore + ApiTokenStore,
        S: ApprovalStore + EmbeddingStore + QuotaStore + StashStore + WebhookStore,
    {
        Self {
            accounts: store.clone(),
            offboardings: store.clone(),
            api_tokens: store.clone(),
            scim: store.clone(),
            services: store.clone(),
            grants: store.clone(),
            config: store.clone(),
            runs: store.clone(),
            connections: store.clone(),
            keyed_calls: store.clone(),
            pins: store.clone(),
            stash: store.clone(),
            embeddings: store.clone(),
            upkeep: store.clone(),
            webhooks: store.clone(),
            approvals: store.clone(),
            quotas: store.clone(),
            audit_log: store,
        }
    }
}

/// Runs `count` attempts on several threads, released at the same moment.
pub async fn race<F>(count: usize, attempt: impl Fn(usize) -> F) -> Vec<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let start = Arc::new(tokio::sync::Barrier::new(count));
    let racers = (0..count).map(|n| {
        let start = start.clone();
        let attempt = attempt(n);
        tokio::spawn(async move {
            start.wait().await;
            attempt.await
        })
    });
    futures::future::try_join_all(racers).await.unwrap()
}

/// Declares a test for each case. `$open` gives what the case takes, and a guard to keep meanwhile.
#[macro_export]
macro_rules! cases {
    ($open:path; $($suite:ident: $($case:ident),+;)+) => {$($(
        #[tokio::test(flavor = "multi_thread", worker_threads = 4)]
        async fn $case() {
            let (subject, _guard) = $open().await;
            $crate::contracts::$suite::$case(subject).await;
        }
    )+)+};
}

#[macro_export]
macro_rules! store_contracts {
    ($open:path) => {
        $crate::cases! { $open;
            accounts: enrolling_again_keeps_the_user, an_identity_is_linked_once,
                racing_first_sign_ins_make_one_user, deactivation_ends_every_credential_for_good,
                a_key_that_raced_a_deactivation_does_not_come_back, one_of_twenty_admins_places_a_user;
            grants: a_client_and_its_grant_are_read_back_whole, a_failed_exchange_spends_the_code,
                one_of_twenty_redeems_a_code, one_of_twenty_redeems_a_refresh_token,
                a_late_replay_ends_the_family, only_a_change_of_access_ends_earlier_grants,
                racing_narrowings_of_a_consent_all_hold;
            config: settings_are_replaced_by_key, one_of_twenty_stores_the_next_catalog,
                racing_replicas_agree_on_the_first_key, one_of_twenty_pages_saves_a_setting;
            runs: fifty_keys_start_as_many_as_the_cap, one_key_starts_one_run,
                one_ticket_has_one_run_in_flight, one_of_twenty_workers_claims_a_step,
                a_report_is_kept_and_charged,
                a_log_is_stored_only_under_a_claim,
                retries_are_admitted_as_launches_are, lists_filter_count_and_page;
            audit: entries_are_filtered_newest_first, a_row_is_completed_in_its_place,
                calls_are_summed_by_each_group, reads_are_swept_before_the_rest,
                sums_agree_with_the_rows_through_every_sweep,
                a_reader_who_follows_the_log_misses_no_row, one_of_twenty_replicas_leases_a_webhook;
            rules: twenty_calls_ask_once_and_one_claims_the_approval,
                racing_calls_do_not_pass_the_cap_on_waiting_approvals,
                one_of_twenty_answers_an_approval, an_approval_ends_with_its_time_or_its_user,
                thirty_calls_take_as_many_as_the_quota;
            portal: racing_admins_cannot_remove_the_last, users_are_found_with_the_pending_first,
                one_of_twenty_pages_answers_a_newcomer,
                only_an_unused_address_is_removed_and_no_leaver_invited,
                only_its_owner_removes_a_key, ending_a_consent_ends_its_codes_and_tokens,
                a_disabled_client_stays_so_when_described_again,
                one_of_twenty_answers_a_device_and_one_redeems_it,
                a_read_that_begins_after_a_revocation_sees_it;
            passwords: one_of_twenty_redeems_a_password_link,
                a_password_link_does_not_outlast_a_deactivation,
                a_password_link_ends_when_its_maker_is_no_longer_an_admin,
                a_changed_password_ends_the_other_sessions;
            offboarding: a_leavers_runs_end_and_none_begins, a_leavers_yes_no_longer_counts,
                one_of_twenty_servers_revokes_a_leavers_token;
            api_tokens: a_token_ends_by_itself_or_with_its_makers_role;
            scim: one_of_twenty_creates_a_user_name, a_group_follows_its_members_and_its_name,
 racing_additions_to_a_group_all_hold, a_deleted_users_address_starts_afresh;
            services: one_of_twenty_adds_a_service, a_new_secret_ends_a_services_tokens,
                one_of_twenty_spends_an_assertion;
            stash: an_item_is_its_users_until_it_expires, one_of_twenty_items_takes_a_key,
                racing_items_do_not_pass_the_quota;
            embeddings: racing_replicas_store_each_embedding_once;
            upkeep: a_sweep_takes_only_what_is_past_use, every_sealed_value_is_offered_once;
            integrations: a_link_connects_once, one_of_twenty_replaces_a_connection,
                one_of_fifty_makes_a_keyed_call, a_changed_definition_is_held_until_accepted,
                a_rejected_or_removed_tool_waits_for_nobody;
        }
    };
}

#[macro_export]
macro_rules! limiter_contract {
    ($open:path) => {
        $crate::cases! { $open;
            limiter: racing_counts_are_all_distinct, a_window_closes, forgetting_one_key_spares_the_others;
        }
    };
}

#[macro_export]
macro_rules! engine_contract {
    ($open:path) => {
        $crate::cases! { $open;
            engine: steps_run_once_around_a_persons_answer, an_unanswered_question_times_out,
                cancelling_reaches_the_running_step,
                a_run_that_a_dead_worker_claimed_is_found_and_resumed;
        }
    };
}
