export interface UnitOptions {
  /** The command that runs the relay, without its token file and state directory. */
  command: string[];
  tokenFile: string;
}

/** A systemd unit that runs the relay as a user of its own, who can write nothing but the relay's state. */
export function systemdUnit({ command, tokenFile }: UnitOptions): string {
  const quoted = command.map((word) =>
    /^[\w@+=:,./-]+$/.test(word) ? word : JSON.stringify(word).replace(/[%$]/g, '$&$&'),
  );
  return `[Unit]
Description=Saltern relay
Wants=network-online.target
After=network-online.target

[Service]
ExecStart=${quoted.join(' ')} --token-file \${CREDENTIALS_DIRECTORY}/token --state-dir \${STATE_DIRECTORY}
LoadCredential=token:${tokenFile.replaceAll('%', '%%')}
StateDirectory=saltern-relay
StateDirectoryMode=0700
DynamicUser=yes
PrivateDevices=yes
CapabilityBoundingSet=
LimitNOFILE=65536
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
`;
}
