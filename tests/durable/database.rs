//! State in PostgreSQL.

use std::env;

use agent_authz::{Action, Authorizer, Error, Outcome, StateDatabase};
use serde_json::json;

use crate::shop::Expect;

fn execute(parameters: &str, sql: &str) {
    postgres::Client::connect(parameters, postgres::NoTls).unwrap().batch_execute(sql).unwrap();
}

/// The parameters of a connection whose tables no other test sees.
pub(crate) fn new_schema(name: &str) -> String {
    let server = env::var("AGENT_AUTHZ_TEST_POSTGRES").unwrap();
    execute(&server, &format!("CREATE SCHEMA {name}"));
    format!("{server} options='-c search_path={name}' application_name={name}")
}

fn open(parameters: &str) -> Result<Authorizer, Error> {
    let policy = "version = 1\ndefault = 'allow'\ntools.pay.once = true".parse()?;
    Authorizer::builder(policy).session("s").database(&StateDatabase::connect(parameters)?)?.build()
}

fn pay() -> Action {
    Action::new("pay", json!({}))
}

#[test]
#[ignore = "needs PostgreSQL: run under scripts/with-postgres"]
fn postgres_is_reached_over_tls_only_if_its_certificate_checks_out() {
    let (parameters, roots) = (new_schema("tls"), env::var("AGENT_AUTHZ_TEST_POSTGRES_ROOTS").unwrap());
    let authz = open(&format!("{parameters} sslmode=verify-full sslrootcert={roots}")).unwrap();
    authz.check(pay()).permit().finish(Outcome::ok("")).unwrap();
    let mut observer =
        postgres::Client::connect(&env::var("AGENT_AUTHZ_TEST_POSTGRES").unwrap(), postgres::NoTls).unwrap();
    let sessions =
        "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'tls'";
    let encrypted: Vec<bool> = observer.query(sessions, &[]).unwrap().iter().map(|row| row.get(0)).collect();
    assert_eq!(encrypted, [true, true]);

    let other_name = parameters.replace("host=127.0.0.1", "host=db.invalid hostaddr=127.0.0.1");
    for (parameters, why) in [
        (format!("{parameters} sslmode=require"), "certificate"),
        (format!("{other_name} sslmode=require sslrootcert={roots}"), "not valid for name"),
        (format!("{parameters} sslmode=require sslrootcert=none.pem"), "cannot read the roots in none.pem"),
        (format!("{parameters} sslrootcert={roots}"), "needs `sslmode=verify-full`"),
    ] {
        let error = open(&parameters).unwrap_err().to_string();
        assert!(error.contains(why) && !error.contains("password"), "{error}");
    }
}

#[test]
#[ignore = "needs PostgreSQL: run under scripts/with-postgres"]
fn a_lost_table_in_postgres_is_no_fresh_start() {
    for (schema, loss, why) in [
        ("no_ledger", "DROP TABLE ledger_rows", "the ledger is gone"),
        (
            "no_journal",
            "DROP TABLE audit_format, audit_heads, audit_entries, audit_vault",
            "the journal is gone",
        ),
    ] {
        let parameters = new_schema(schema);
        open(&parameters).unwrap().check(pay()).permit().finish(Outcome::ok("")).unwrap();
        open(&parameters).unwrap().check(pay()).receipt();
        execute(&parameters, loss);
        for _ in 0..2 {
            assert!(matches!(open(&parameters), Err(Error::Damaged(what)) if what.starts_with(why)));
        }
    }
}
