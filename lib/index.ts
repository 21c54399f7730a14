export type { CustomDomain, Limits, Network, SalternProps } from './infra/props.ts';
export { Saltern } from './infra/saltern.ts';
