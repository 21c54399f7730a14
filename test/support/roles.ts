/** Decides from a synthesized template whether a function's role allows a call that it made on the local stack. */
import { ENVIRONMENT, FUNCTIONS } from '../../lib/manifest.ts';
import type { Call } from './stack.ts';

/** Where the action is not named after the operation. */
const ACTIONS = {
  's3:HeadObject': 's3:GetObject',
  's3:ListObjectsV2': 's3:ListBucket',
  'sqs:SendMessageBatch': 'sqs:SendMessage',
  'lambda:Invoke': 'lambda:InvokeFunction',
  'execute-api:PostToConnection': 'execute-api:ManageConnections',
};

/** A resource's name and its ARN both become `<its logical id>`. */
export function flatten(value): string {
  if (typeof value === 'string') return value;
  if (value['Fn::Join']) return value['Fn::Join'][1].map(flatten).join(value['Fn::Join'][0]);
  if (value['Fn::Select']) return JSON.stringify(value);
  return `<${value.Ref ?? value['Fn::GetAtt'][0]}>`;
}

export function resourcesOf(template, type: string) {
  return Object.entries(template.Resources)
    .filter(([, { Type }]) => Type === `AWS::${type}`)
    .map(([id, resource]) => ({ id, ...resource, ...resource.Properties }));
}

export function functionOf(template, name: string) {
  return resourcesOf(template, 'Lambda::Function').find(
    ({ Description }) => Description === FUNCTIONS[name].description,
  );
}

function resourceOf({ service, operation, target }: Call, environment: object, template) {
  const named = (variable: string) => flatten(environment[variable]);
  switch (service) {
    case 'dynamodb':
      return named(ENVIRONMENT.table) + (target ? `/index/${target}` : '');
    case 's3':
      return named(ENVIRONMENT.bucket) + (operation === 'ListObjectsV2' ? '' : `/${target}`);
    case 'sqs':
      return named(ENVIRONMENT.queues[target.split('/').at(-1)]);
    case 'secretsmanager': {
      const { Name } = template.Resources[environment[ENVIRONMENT.secrets[target]].Ref].Properties;
      return `arn:<AWS::Partition>:secretsmanager:<AWS::Region>:<AWS::AccountId>:secret:${flatten(Name)}-??????`;
    }
    case 'execute-api': {
      const [, api, stage] = /^wss:\/\/(<\w+>)\..*\/(\w+)$/.exec(named(ENVIRONMENT.doorbell));
      return `arn:<AWS::Partition>:execute-api:<AWS::Region>:<AWS::AccountId>:${api}/${stage}/POST/@connections/id`;
    }
    default:
      return target;
  }
}

export function allows(template, call: Call) {
  const { Role, Environment } = functionOf(template, call.function);
  const called = `${call.service}:${call.operation}`;
  const action = ACTIONS[called] ?? called;
  const resource = resourceOf(call, Environment.Variables, template);
  const covers = (pattern: string) =>
    pattern.endsWith('*') ? resource.startsWith(pattern.slice(0, -1)) : resource === pattern;
  return resourcesOf(template, 'IAM::Policy')
    .filter(({ Roles }) => Roles.map(flatten).includes(flatten(Role)))
    .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
    .some(
      ({ Effect, Action, Resource, Condition }) =>
        Effect === 'Allow' &&
        !Condition &&
        [Action].flat().includes(action) &&
        [Resource].flat().map(flatten).some(covers),
    );
}
