/** The keys of Salt's master config that Saltern does not act on. A name may hold `*`. */

export interface IgnoredKeys {
  readonly keys: readonly string[];
  readonly why: string;
}

export interface RefusedKeys {
  readonly keys: readonly string[];
  readonly instead: string;
}

function names(text: string): string[] {
  return text.trim().split(/\s+/);
}

export const IGNORED: readonly IgnoredKeys[] = [
  {
    why: 'it tunes a server process, and Saltern has none',
    keys: names(`
      id user verify_env pidfile conf_file config_dir cachedir sock_dir sock_pool_size worker_* *_niceness max_open_files
      ipc_* tcp_master_* zmq_backlog zmq_monitor pub_hwm pub_server_* publish_drain_timeout salt_event_pub_hwm
      event_publisher_pub_hwm master_async_mworker master_mworker_max_inflight master_stats* loop_interval
      maintenance_interval reactor_refresh_interval reactor_worker_* max_event_size event_match_type optimization_order
      cython_enable enable_gpu_grains serial search cache_sreqs dummy_pub features local file_client queue_dirs
      sqlite_queue_dir http_connect_timeout http_request_timeout http_max_body use_os_truststore detect_remote_minions
      remote_minions_port salt_cp_chunk_size`),
  },
  {
    why: 'a link holds the sockets: give ports and transport to `saltern relay` or `saltern local`',
    keys: names('interface ipv6 publish_port ret_port transport zmq_filtering tcp_keepalive*'),
  },
  {
    why: 'logs and metrics go to CloudWatch',
    keys: names('log_* key_logfile tracing metrics'),
  },
  {
    why: 'Saltern keeps its data in DynamoDB and S3, and manages its own caches',
    keys: names(`
      cache cache.* *.cache_driver memcache_* key_cache con_cache pillar_cache* gpg_cache* enforce_mine_cache
      archive_jobs job_cache_store_endtime unique_jid runner_returns pillar_version preserve_minion_cache`),
  },
  {
    why: 'it is a default of the `salt` command: `saltern exec` takes flags',
    keys: names(`
      timeout publish_timeout gather_job_timeout show_timeout show_jid cli_summary color color_theme strip_colors output
      output_file outputter_dirs state_verbose state_output* state_tabular state_compress_ids pillar_mask_output`),
  },
  {
    why: 'only minions act on it, each from its own config',
    keys: names('test state_max_parallel lock_saltenv use_superseded snapper_states*'),
  },
  {
    why: 'keys are in Secrets Manager and DynamoDB, and `saltern import` brings them over',
    keys: names(`
      pki_dir permissive_pki_access keysize key_pass signing_key_pass master_sign_key_name master_pubkey_signature
      master_use_pubkey_signature autosign_timeout`),
  },
  {
    why: 'Saltern signs every job, and rotates request keys with `publish_session`',
    keys: names('sign_pub_messages ping_on_rotate request_server_aes_session'),
  },
  {
    why: 'it bears only on gitfs, also in Salt',
    keys: names('git_pillar_disable_saltenv_mapping'),
  },
  {
    why: '`minion/refresh/ID` is fired when a reactor listens for it',
    keys: names('minion_data_cache_events'),
  },
  {
    why: 'ciphertext that cannot be decrypted always fails the pillar',
    keys: names('gpg_decrypt_must_succeed'),
  },
  {
    why: 'files change only when you push',
    keys: names(`
      *_update_interval fileserver_interval fileserver_verify_config fileserver_list_cache_time fileserver_events
      fileserver_limit_traversal file_buffer_size master_roots`),
  },
  {
    why: '`saltern push` fetches with your own git and its credentials',
    keys: names(`provider user password pubkey privkey passphrase insecure_auth ssl_verify global_lock refspecs proxy
      depth verify_config`).flatMap((name) => [`gitfs_${name}`, `git_pillar_${name}`]),
  },
  {
    why: 'Saltern runs no Python on the master; a call to such a module is refused where it is made',
    keys: names(`
      extension_modules module_dirs runner_dirs utils_dirs extmod_whitelist extmod_blacklist clean_dynamic_modules
      renderer_whitelist renderer_blacklist on_demand_ext_pillar decrypt_pillar_renderers`),
  },
  {
    why: 'it belongs to salt-ssh or the winrepo runner, which you can still run from a workstation',
    keys: names('ssh_* roster* regen_thin thin_* min_extra_mods winrepo_*'),
  },
  {
    why: 'it only tunes a feature that Saltern refuses where it is turned on',
    keys: names(`
      hgfs_* svnfs_* minionfs_* s3fs_* syndic_* cluster_* event_return_* file_recv_max_size token_expire* eauth_*
      keep_acl_in_token permissive_acl client_acl_verify django_auth_* auth.* rest_timeout range_server pass_*
      drop_messages_signature_fail`),
  },
];

/** Refused unless the value is Salt's default. These are looked up before the ignored keys. */
export const REFUSED: readonly RefusedKeys[] = [
  {
    keys: names('thorium_roots thorium_top thorium_interval thoriumenv register_returner'),
    instead: 'there is no Thorium. To remove the keys of silent minions, use `saltern.reaping`',
  },
  {
    keys: names('engines'),
    instead: 'run the engine elsewhere, and connect it with `saltern events --follow` and `saltern events send`',
  },
  {
    keys: names('rest_cherrypy rest_tornado rest_wsgi netapi_* enable_ssh_minions'),
    instead: 'there is no salt-api. Call `saltern` with `--out json`, under an IAM role',
  },
  {
    keys: names('external_auth publisher_acl publisher_acl_blacklist client_acl client_acl_blacklist sudo_acl'),
    instead: 'IAM decides who may read, run jobs, manage keys, push and export. It cannot limit targets or functions',
  },
  {
    keys: names('event_return ext_job_cache master_job_cache return'),
    instead: 'the master has no returners. Read `saltern events --follow --out json`, or set `return` on the minions',
  },
  {
    keys: names('schedule'),
    instead: "put the schedule in the minions' pillar, or run `saltern exec` from cron or EventBridge",
  },
  {
    keys: names('master_tops master_tops_first external_nodes'),
    instead: 'assign states in top.sls, which can read a list of them from the pillar',
  },
  {
    keys: names('order_masters syndic_master'),
    instead: 'there are no syndics. Run a `saltern relay` at each site',
  },
  {
    keys: names('cluster_id cluster_peers cluster_mode'),
    instead: 'remove it: every function already shares one state. For a standby, run a second relay',
  },
  {
    keys: names('file_recv'),
    instead: 'minions cannot `cp.push`. Return the content from a job, or upload it to a bucket of yours',
  },
  {
    keys: names('pillar_opts'),
    instead: 'put the values that minions need in a pillar SLS',
  },
  {
    keys: names('job_cache minion_data_cache'),
    instead: 'Saltern needs both to target and to keep deadlines, and stores them sealed. Shorten `keep_jobs_seconds`',
  },
  {
    keys: names('presence_events auth_events_autosign_grains auth_events_pend_autosign_grains'),
    instead: 'these events are not fired. `saltern minions --out json` gives each last proof of life',
  },
  {
    keys: names('require_minion_sign_messages'),
    instead: 'keep `minimum_auth_version: 3`, under which every request is bound to the key of its sender',
  },
  {
    keys: names('ssl disable_aes_with_tls discovery auth_mode'),
    instead: "links speak Salt's plain zeromq and tcp. Turn it off here and on the minions",
  },
  {
    keys: names('fips_mode'),
    instead: 'remove it: Saltern makes no FIPS claim. Minions may still choose the SHA-224 algorithms',
  },
  {
    keys: names('saltenv environment'),
    instead: 'set `saltenv` on the minions, or `pillarenv` here',
  },
  {
    keys: names('allow_undefined'),
    instead: 'an undefined name in a pillar is always an error. Use `| default(...)` or `is defined`',
  },
  {
    keys: names('use_yamlloader_old'),
    instead: "remove it: YAML is read as Salt's present loader reads it",
  },
];

/** Salt's defaults of the refused keys, where the default is not empty or false. */
export const SALT_DEFAULTS: Readonly<Record<string, unknown>> = {
  thorium_roots: { base: ['/srv/thorium'] },
  thorium_top: 'top.sls',
  thorium_interval: 0.5,
  master_job_cache: 'local_cache',
  syndic_master: 'masterofmasters',
  job_cache: true,
  minion_data_cache: true,
  auth_mode: 1,
};
