import { userInfo } from 'node:os';

/**
 * The config of a real minion that keeps its files under `root`, talks only to loopback and needs no privileges.
 * @param {{id: string, root: string, retPort: number, publishPort: number}} minion
 */
export function minionConfig({ id, root, retPort, publishPort }) {
  return {
    id,
    master: '127.0.0.1',
    master_port: retPort,
    publish_port: publishPort,
    root_dir: root,
    user: userInfo().username,
    enable_fqdns_grains: false,
    enable_gpu_grains: false,
    // Salt's pauses suit a fleet; one minion on loopback need not wait.
    acceptance_wait_time: 1,
    recon_default: 250,
    recon_max: 1000,
    recon_randomize: false,
  };
}
