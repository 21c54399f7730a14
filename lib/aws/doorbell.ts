import { ApiGatewayManagementApiClient, PostToConnectionCommand } from '@aws-sdk/client-apigatewaymanagementapi';
import { announcer, CLIENT_OPTIONS, isAwsError } from './client.ts';
import type { Doorbell } from './ports.ts';

const call = announcer('execute-api');

export class WebSocketDoorbell implements Doorbell {
  readonly #client: ApiGatewayManagementApiClient;

  constructor(readonly url: string) {
    this.#client = new ApiGatewayManagementApiClient({ ...CLIENT_OPTIONS, endpoint: url.replace(/^ws/, 'http') });
  }

  async post(connection: string, text: string): Promise<boolean> {
    try {
      const input = call('PostToConnection', { ConnectionId: connection, Data: Buffer.from(text) });
      await this.#client.send(new PostToConnectionCommand(input));
      return true;
    } catch (error) {
      if (isAwsError(error, 'GoneException')) return false;
      throw error;
    }
  }
}
