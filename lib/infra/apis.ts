import { RemovalPolicy, Stack } from 'aws-cdk-lib';
import { AccessLogFormat } from 'aws-cdk-lib/aws-apigateway';
import * as gateway from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpIamAuthorizer } from 'aws-cdk-lib/aws-apigatewayv2-authorizers';
import { HttpLambdaIntegration, WebSocketLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, type RetentionDays } from 'aws-cdk-lib/aws-logs';
import { ARecord, RecordTarget } from 'aws-cdk-lib/aws-route53';
import { ApiGatewayv2DomainProperties } from 'aws-cdk-lib/aws-route53-targets';
import { Construct } from 'constructs';
import type { OperatorScope, Route } from '../manifest.ts';
import { except } from './nag.ts';
import type { CustomDomain } from './props.ts';

const DOORBELL_STAGE = 'doorbell';
const LINKS_PROVE_THEMSELVES = "Hosts have no AWS identity. The function checks the link's own secret.";

const ACCESS_LOG = {
  requestId: '$context.requestId',
  time: '$context.requestTimeEpoch',
  path: '$context.path',
  status: '$context.status',
  ms: '$context.responseLatency',
  source: '$context.identity.sourceIp',
  caller: '$context.identity.userArn',
  error: '$context.integrationErrorMessage',
};

interface ApisProps {
  readonly domain: CustomDomain | undefined;
  readonly requestRate: number;
  readonly logRetention: RetentionDays;
}

/** The HTTP API, and the WebSocket API that rings links. */
export class Apis extends Construct {
  readonly http: gateway.HttpApi;
  readonly endpoint: string;
  readonly doorbellUrl: string;
  readonly domain: gateway.DomainName | undefined;
  readonly #stage: gateway.CfnStage;
  readonly #doorbell: gateway.WebSocketApi;

  constructor(scope: Construct, { domain, requestRate, logRetention }: ApisProps) {
    super(scope, 'Apis');
    const { stackName, region, urlSuffix } = Stack.of(this);
    const throttle = { rateLimit: requestRate, burstLimit: requestRate };

    this.http = new gateway.HttpApi(this, 'Http', { apiName: stackName, createDefaultStage: false });
    this.domain = domain && this.#addDomain(domain);
    const log = new LogGroup(this, 'AccessLog', { retention: logRetention, removalPolicy: RemovalPolicy.RETAIN });
    const stage = this.http.addStage('Stage', {
      autoDeploy: true,
      throttle,
      domainMapping: this.domain && { domainName: this.domain },
      accessLogSettings: {
        destination: new gateway.LogGroupLogDestination(log),
        format: AccessLogFormat.custom(JSON.stringify(ACCESS_LOG)),
      },
    });
    this.#stage = stage.node.defaultChild as gateway.CfnStage;
    this.endpoint = `https://${domain?.name ?? `${this.http.apiId}.execute-api.${region}.${urlSuffix}`}`;

    this.#doorbell = new gateway.WebSocketApi(this, 'Doorbell', { apiName: `${stackName}-doorbell` });
    const doorbellStage = new gateway.WebSocketStage(this, 'DoorbellStage', {
      webSocketApi: this.#doorbell,
      stageName: DOORBELL_STAGE,
      autoDeploy: true,
      throttle,
    });
    except(
      doorbellStage,
      'APIG1',
      "A WebSocket API logs through the account's one API Gateway role, which is not ours to set.",
    );
    this.doorbellUrl = doorbellStage.url;
  }

  /** With a rate, these routes are throttled apart from the others. */
  addRoutes(handler: IFunction, routes: readonly Route[], rate?: number): void {
    for (const { method, path, authorizer } of routes) {
      const route = new gateway.HttpRoute(this.http, `${method}${path}`, {
        httpApi: this.http,
        routeKey: gateway.HttpRouteKey.with(path, gateway.HttpMethod[method]),
        integration: new HttpLambdaIntegration('Function', handler),
        authorizer: authorizer && new HttpIamAuthorizer(),
      });
      if (!authorizer)
        except(route, 'APIG4', method === 'GET' ? 'The health check shows nothing.' : LINKS_PROVE_THEMSELVES);
      if (rate === undefined) continue;
      this.#stage.node.addDependency(route);
      this.#stage.routeSettings = {
        ...this.#stage.routeSettings,
        [`${method} ${path}`]: { ThrottlingRateLimit: rate, ThrottlingBurstLimit: rate },
      };
    }
  }

  addDoorbell(handler: IFunction): void {
    for (const key of ['$connect', '$disconnect', '$default']) {
      // An integration lets only its first route call the function.
      const integration = new WebSocketLambdaIntegration('Function', handler);
      const route = this.#doorbell.addRoute(key, { integration, returnResponse: key === '$default' });
      except(route, 'APIG4', LINKS_PROVE_THEMSELVES);
    }
  }

  operatorArn(scope: OperatorScope): string {
    return this.#arn(this.http.apiId, `$default/POST/v1/operator/${scope}/*`);
  }

  get connectionsArn(): string {
    return this.#arn(this.#doorbell.apiId, `${DOORBELL_STAGE}/POST/@connections/*`);
  }

  #arn(api: string, resourceName: string): string {
    return Stack.of(this).formatArn({ service: 'execute-api', resource: api, resourceName });
  }

  #addDomain({ name, certificate, hostedZone }: CustomDomain): gateway.DomainName {
    const domain = new gateway.DomainName(this, 'Domain', { domainName: name, certificate });
    if (hostedZone) {
      const alias = new ApiGatewayv2DomainProperties(domain.regionalDomainName, domain.regionalHostedZoneId);
      new ARecord(this, 'Alias', { zone: hostedZone, recordName: `${name}.`, target: RecordTarget.fromAlias(alias) });
    }
    return domain;
  }
}
