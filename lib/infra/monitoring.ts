import { Duration, Stack } from 'aws-cdk-lib';
import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { METRIC_NAMESPACE, type MetricName } from '../manifest.ts';
import type { Resources } from './access.ts';

const period = Duration.minutes(5);

interface MonitoringProps extends Resources {
  readonly functions: Record<string, IFunction>;
  readonly alarmTopic?: ITopic;
}

interface AlarmSpec {
  readonly meaning: string;
  readonly metric: cloudwatch.Metric;
  /** It rings above this value, or else when there is no value at all. */
  readonly above?: number;
  /** Five-minute periods in a row. */
  readonly periods?: number;
}

/** The alarms and the dashboard. Each alarm has a heading in docs/runbook.md. */
export class Monitoring extends Construct {
  readonly alarms: Record<string, cloudwatch.Alarm>;
  readonly dashboard: cloudwatch.Dashboard;

  constructor(scope: Construct, props: MonitoringProps) {
    super(scope, 'Monitoring');
    const alarms = Object.entries(this.#alarmSpecs(props)).map(([name, spec]) => [
      name,
      this.#alarm(name, spec, props.alarmTopic),
    ]);
    this.alarms = Object.fromEntries(alarms);
    this.dashboard = new cloudwatch.Dashboard(this, 'Dashboard', { widgets: this.#widgets(props) });
  }

  metric(metricName: MetricName, statistic: 'Sum' | 'Maximum'): cloudwatch.Metric {
    const dimensionsMap = { service: Stack.of(this).stackName };
    return new cloudwatch.Metric({ namespace: METRIC_NAMESPACE, metricName, dimensionsMap, statistic, period });
  }

  #alarmSpecs({ apis, queues }: MonitoringProps): Record<string, AlarmSpec> {
    const most = (name: MetricName): cloudwatch.Metric => this.metric(name, 'Maximum');
    const sum = (name: MetricName): cloudwatch.Metric => this.metric(name, 'Sum');
    return {
      FailedWork: { meaning: 'Work has used up its attempts', metric: most('FailedWork'), above: 0 },
      Backlog: {
        meaning: 'Work is more than five minutes overdue',
        metric: most('BacklogSeconds'),
        above: 300,
        periods: 2,
      },
      DeadLetters: {
        meaning: 'A queue message kept failing',
        metric: queues.deadLetters.metricApproximateNumberOfMessagesVisible({ period }),
        above: 0,
      },
      SweepStopped: { meaning: 'The sweep has not run for 15 minutes', metric: most('BacklogSeconds'), periods: 3 },
      ReaperStopped: { meaning: 'The reaper has not run for 15 minutes', metric: sum('ReaperRuns'), periods: 3 },
      RotationStopped: { meaning: 'Key rotation has not run for 15 minutes', metric: sum('RotationRuns'), periods: 3 },
      ReaperPaused: { meaning: 'Too many minions fell silent together', metric: most('ReaperPaused'), above: 0 },
      VaultFailures: { meaning: 'Calls to Vault keep failing', metric: sum('VaultFailures'), above: 0, periods: 2 },
      PillarFailures: {
        meaning: 'Minions keep getting no pillar',
        metric: sum('PillarFailures'),
        above: 0,
        periods: 2,
      },
      ApiErrors: {
        meaning: 'The API keeps answering 5xx',
        metric: apis.http.metricServerError({ period }),
        above: 10,
        periods: 2,
      },
    };
  }

  #alarm(
    name: string,
    { meaning, metric, above, periods = 1 }: AlarmSpec,
    topic: ITopic | undefined,
  ): cloudwatch.Alarm {
    const { ComparisonOperator, TreatMissingData } = cloudwatch;
    const alarm = new cloudwatch.Alarm(this, name, {
      alarmName: this.#fullName(name),
      alarmDescription: `${meaning}. See "${name}" in Saltern's docs/runbook.md.`,
      metric,
      evaluationPeriods: periods,
      threshold: above ?? 0,
      comparisonOperator:
        above === undefined ? ComparisonOperator.LESS_THAN_THRESHOLD : ComparisonOperator.GREATER_THAN_THRESHOLD,
      treatMissingData: above === undefined ? TreatMissingData.BREACHING : TreatMissingData.NOT_BREACHING,
    });
    if (topic) {
      alarm.addAlarmAction(new SnsAction(topic));
      alarm.addOkAction(new SnsAction(topic));
    }
    return alarm;
  }

  #fullName(alarm: string): string {
    return `${Stack.of(this).stackName}-${alarm}`;
  }

  #widgets({ apis: { http }, storage: { table }, functions }: MonitoringProps): cloudwatch.IWidget[][] {
    const graph = (title: string, left: cloudwatch.IMetric[], right?: cloudwatch.IMetric[]): cloudwatch.IWidget =>
      new cloudwatch.GraphWidget({ title, left, right, width: 8 });
    const ofEach = (pick: (handler: IFunction) => cloudwatch.Metric): cloudwatch.Metric[] =>
      Object.entries(functions).map(([label, handler]) => pick(handler).with({ label }));
    // By name, since moto cannot deploy a reference to an alarm.
    const alarms = Object.keys(this.alarms).map((name) =>
      cloudwatch.Alarm.fromAlarmName(this, `${name}ByName`, this.#fullName(name)),
    );
    return [
      [new cloudwatch.AlarmStatusWidget({ title: 'Alarms', alarms, width: 24 })],
      [
        graph(
          'Requests',
          [http.metricCount({ statistic: 'Sum' })],
          [http.metricClientError(), http.metricServerError()],
        ),
        graph(
          'Overdue and failed work',
          [this.metric('BacklogSeconds', 'Maximum')],
          [this.metric('FailedWork', 'Maximum')],
        ),
        graph('Pillar and Vault failures', [this.metric('PillarFailures', 'Sum'), this.metric('VaultFailures', 'Sum')]),
      ],
      [
        graph(
          'Duration, p99',
          ofEach((handler) => handler.metricDuration({ statistic: 'p99' })),
        ),
        graph(
          'Errors, and throttles on the right',
          ofEach((handler) => handler.metricErrors()),
          ofEach((handler) => handler.metricThrottles()),
        ),
        graph('Table capacity used', [
          table.metricConsumedReadCapacityUnits(),
          table.metricConsumedWriteCapacityUnits(),
        ]),
      ],
    ];
  }
}
