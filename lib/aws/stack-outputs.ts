import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';

/** The outputs of a deployed stack, in the caller's account and region. */
export async function stackOutputs(stackName: string): Promise<Map<string, string>> {
  const { Stacks } = await new CloudFormationClient().send(new DescribeStacksCommand({ StackName: stackName }));
  return new Map(Stacks?.[0]?.Outputs?.map((output) => [output.OutputKey ?? '', output.OutputValue ?? '']));
}
